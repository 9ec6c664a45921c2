"""ONNX sessions, the model files and the vector cache."""
