"""Writing small TensorFlow Lite files with the `tflite` package's own builders."""

import flatbuffers
import numpy as np
import tflite

WEIGHT = {"shape": [2, 1, 1, 2], "type": 3, "buffer": 1, "scale": [0.5], "zero_point": [128]}
BIAS = {"shape": [2], "type": 2, "buffer": 2, "scale": [0.25, 2], "zero_point": [0, 1]}
BUFFERS = [b"", bytes([0, 128, 129, 255]), np.array([-8, 4], "<i4").tobytes()]
OPERATORS = [(0, [0, 1, 2], [3]), (1, [3, -1], [4])]


def sample(weight=None, bias=None, operators=OPERATORS, repeats=1):
    """A convolution, then a custom operator. `weight` and `bias` change fields of those tensors."""
    builder = flatbuffers.Builder()

    def table(kind, **fields):
        getattr(tflite, f"{kind}Start")(builder)
        for name, value in fields.items():
            getattr(tflite, f"{kind}Add{name}")(builder, value)
        return getattr(tflite, f"{kind}End")(builder)

    def numbers(values, dtype="<i4"):
        return builder.CreateNumpyVector(np.array(values, dtype))

    def tables(offsets):
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    def tensor(shape, type=0, buffer=0, scale=(), zero_point=()):
        coding = table(
            "QuantizationParameters", Scale=numbers(scale, "<f4"), ZeroPoint=numbers(zero_point, "<i8")
        )
        return table("Tensor", Shape=numbers(shape), Type=type, Buffer=buffer, Quantization=coding)

    image = tensor([1, 3, 3, 2])
    tensors = [image, tensor(**WEIGHT | (weight or {})), tensor(**BIAS | (bias or {})), image, image]
    steps = [
        table("Operator", OpcodeIndex=kind, Inputs=numbers(inputs), Outputs=numbers(outputs))
        for kind, inputs, outputs in operators
    ]
    graph = table("SubGraph", Tensors=tables(tensors), Operators=tables(steps * repeats))
    kinds = [
        table("OperatorCode", DeprecatedBuiltinCode=3),
        table("OperatorCode", DeprecatedBuiltinCode=32, CustomCode=builder.CreateString("Mine")),
    ]
    buffers = [table("Buffer", Data=builder.CreateByteVector(content)) for content in BUFFERS]
    model = table("Model", OperatorCodes=tables(kinds), Subgraphs=tables([graph]), Buffers=tables(buffers))
    builder.Finish(model, b"TFL3")
    return bytes(builder.Output())
