"""Pretrained networks: ONNX graphs built from their publishers' weights, and the sessions that run them."""
