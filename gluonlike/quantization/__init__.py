"""Post-training int8 quantization, for any device."""

from gluonlike.quantization.interface import quantize_model, quantize_net, quantize_net_v2
from gluonlike.quantization.report import LayerError, Report, layer_errors

__all__ = ["LayerError", "Report", "layer_errors", "quantize_model", "quantize_net", "quantize_net_v2"]
