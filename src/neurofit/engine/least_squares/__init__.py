"""The exact solver, in four steps: `qr`, `solve`, `refinement`, `standard_errors`."""
