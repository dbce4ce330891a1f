"""Each module here is a page: `render(context)` yields the blocks that it shows."""
