"""Results as files: figures, arrays, and self-contained HTML."""
