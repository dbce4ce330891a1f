"""Models of our own and from Hugging Face behind one interface, `base.Model`."""
