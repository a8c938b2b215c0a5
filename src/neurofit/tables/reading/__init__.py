"""From a file as it was saved to named cells of text, and from text to values."""
