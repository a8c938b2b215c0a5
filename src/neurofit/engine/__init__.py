"""Arrays in, arrays out: layers, losses and solvers. Nothing here knows about tables."""
