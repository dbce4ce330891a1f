"""What pages are built from: the blocks, the bar, and the cards that several pages show."""
