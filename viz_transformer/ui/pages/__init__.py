"""Each module here is a page: `render(visit)` yields the blocks that it shows."""
