"""From settings and a dataset to a model. A new kind of member goes in `presets.py`."""
