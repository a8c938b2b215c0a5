"""The neural network. Start at `passes.py`; a new loss is one file in `losses/`."""
