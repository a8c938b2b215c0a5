"""From files and frames to typed columns, findings, splits and matrices."""
