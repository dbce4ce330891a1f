"""Hugging Face models. Importing `opening` or a model class imports transformers.

Seeing inside:  attention, places, survey, eager
The models:     base, labelling, writing (with rules and stepper), multimodal/
Their tokens:   tokens, pieces
Opening one:    download, files, opening, untrained, int8
"""
