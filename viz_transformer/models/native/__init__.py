"""The backend for our own networks (`viz_transformer.nn`), with their tokenizer and checkpoints."""
