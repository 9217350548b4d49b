"""Training the small network that finds people in video. Run `python -m tcfdnet.training.segmenter --help`."""
