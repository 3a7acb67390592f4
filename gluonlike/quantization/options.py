"""The options of quantization, validated."""

from dataclasses import dataclass

from gluonlike.errors import ArgumentError
from gluonlike.support.checks import check_choice

_CHOICES = {
    "calib_mode": ("none", "naive", "entropy", "percentile"),
    "quantized_dtype": ("auto", "int8", "uint8"),
    "quantize_mode": ("full", "smart"),
    "quantize_granularity": ("channel-wise", "tensor-wise"),
}


@dataclass(frozen=True)
class Options:
    calib_mode: str
    quantized_dtype: str
    quantize_mode: str
    quantize_granularity: str
    percentile: float

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        if not 0 < self.percentile <= 100:
            raise ArgumentError(f"percentile must be above 0 and at most 100, but got {self.percentile}.")
