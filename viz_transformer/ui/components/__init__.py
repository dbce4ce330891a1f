"""The blocks that pages are made of, and the parts of the screen that several pages use."""
