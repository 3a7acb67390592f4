"""Times gluonlike beside MXNet, PyTorch and ONNX Runtime. docs/performance.md gives the method."""
