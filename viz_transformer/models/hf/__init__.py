"""The backend for Hugging Face's transformers: downloading, loading, hooks and model families."""
