"""A fitted model: its members, target, intervals, notes and summary."""
