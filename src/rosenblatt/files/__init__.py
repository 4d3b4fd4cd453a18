"""Files: reading tables, saving models, and ONNX."""
