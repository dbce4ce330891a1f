"""Descriptions of pictures, and the painters that draw them in a browser or to a file."""
