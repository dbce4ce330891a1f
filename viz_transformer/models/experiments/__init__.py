"""What the teaching pages do to a model: walk through it, mask it, and shuffle its input."""
