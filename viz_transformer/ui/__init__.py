"""The app: a bar shared by all pages, and one module for each page."""
