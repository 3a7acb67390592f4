"""MobileFace V1, whose few large activations make it hard to quantize."""

import numpy as np
from PIL import Image

from gluonlike import image, model, nd, nn, sym
from gluonlike.quantization import quantize_model
from tests.quantization.networks import relative_error


def mobileface_error(folder, mode):
    """That of the embeddings of 50 photos, after calibrating on 50 others."""
    paths = sorted((folder / "imagenet-500").glob("*.jpg"))
    samples, unseen = _grey(paths[::10]), _grey(paths[5::10])
    checkpoint = model.load_checkpoint(folder / "checkpoints" / "MobileFace_Identification_V1", 0)

    def predicted(symbol, arguments, states):
        block = nn.SymbolBlock(symbol, sym.var("data"))
        block.collect_params().load_dict(arguments | states, cast_dtype=True, dtype_source="saved")
        return block(unseen)

    quantized = quantize_model(*checkpoint, calib_data=samples, calib_mode=mode)
    return relative_error(predicted(*quantized), predicted(*checkpoint))


def _grey(paths):
    pictures = (Image.fromarray(image.imread(path).asnumpy()).convert("L") for path in paths)
    return nd.array(np.stack([picture.resize((100, 100)) for picture in pictures])[:, None] / 255)
