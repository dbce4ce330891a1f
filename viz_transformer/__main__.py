"""Lets `python -m viz_transformer` run the command line."""

import sys

from viz_transformer.cli import main

if __name__ == "__main__":
    sys.exit(main())
