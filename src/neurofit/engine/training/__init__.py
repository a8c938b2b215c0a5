"""The training loop, what it runs on, and what watches it."""
