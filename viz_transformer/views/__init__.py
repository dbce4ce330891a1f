"""Descriptions of pictures, and the painters that draw them in a browser or to a file.

The kinds of picture:    pictures, grid, tree, media/pictures; with colours, pooling, lettering
From a trace to those:   selection, showing, attention, media/, means, captions, overview, change
For the other pages:     decoding, efficiency, masks, positions, worksheet
To a browser:            wire, views/web/, standalone, bertviz
To a file:               export, figures/, numbers
"""
