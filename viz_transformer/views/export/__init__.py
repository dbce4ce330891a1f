"""Specs and results as bytes: figure files, arrays, JSON for the browser and standalone HTML."""
