"""Arrays in, arrays out. Start at `nn/passes.py`."""
