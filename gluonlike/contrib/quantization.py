"""The names of `mxnet.contrib.quantization`."""

from gluonlike.quantization import layer_errors, quantize_model, quantize_net, quantize_net_v2

quantize_model_mkldnn = quantize_model

__all__ = ["layer_errors", "quantize_model", "quantize_model_mkldnn", "quantize_net", "quantize_net_v2"]
