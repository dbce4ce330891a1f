"""Hugging Face models. Importing `opening` or a model class imports transformers."""
