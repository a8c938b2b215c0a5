"""File formats: from bytes to a grid of cells, whole or in parts."""
