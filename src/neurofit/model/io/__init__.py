"""The model file, and export to ONNX."""
