"""Rules: neurons that fire where a row passes several thresholds."""
