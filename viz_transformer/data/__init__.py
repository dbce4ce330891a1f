"""Training data: readers of users' files, built-in datasets, and augmentation."""
