"""Launches the app. Takes the options of `viz-transformer serve`."""

import sys

from viz_transformer.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))
