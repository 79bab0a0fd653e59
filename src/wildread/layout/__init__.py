"""The layout stage: from words to lines in reading order."""
