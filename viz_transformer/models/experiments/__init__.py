"""The experiments of the teaching pages: what they run on a model, change in it and measure."""
