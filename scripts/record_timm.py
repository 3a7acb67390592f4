"""Record timm's keys, its logits for seeded weights, and its preprocessing, for each model that fits.

Run it from the repository's root with a Python that has timm. It downloads nothing.

    python -m scripts.record_timm
"""

import gzip
import json
import socket
import sys
from typing import Any, NoReturn

import numpy as np
import timm
import torch
from PIL import Image

from tests.model_zoo.pretrained import portable
from tests.model_zoo.vision.portable import images, relative_error

TAGS = "a1_in1k", "gluon_in1k", "tv_in1k", "tf_in1k", "tf_adv_in1k"


def refuse_lookup(*arguments: Any, **options: Any) -> NoReturn:
    raise OSError("This script uses no network.")


def build(model: str) -> torch.nn.Module:
    if model == portable.NARROW_VGG:
        stages = ([filters] * layers + ["M"] for layers, filters in zip(*portable.NARROW_STAGES, strict=True))
        return timm.models.VGG([each for stage in stages for each in stage], norm_layer=torch.nn.BatchNorm2d)
    # Some of Inception's files hold an auxiliary head.
    options = {"aux_logits": True} if model == "inceptionv3" else {}
    return timm.create_model(portable.ARCHITECTURES[model], **options)


def observe(model: str) -> dict[str, Any]:
    with torch.device("meta"):
        net = build(model).eval()
    shapes = {key: list(tensor.shape) for key, tensor in net.state_dict().items()}
    weights = {key: torch.from_numpy(array) for key, array in portable.state_dict(shapes).items()}
    net.load_state_dict(weights, assign=True)
    with torch.no_grad():
        output = net(torch.from_numpy(images(portable.side(model))))
    logits = portable.sample((output[0] if isinstance(output, tuple) else output).numpy())
    if not (np.isfinite(logits).all() and relative_error(*logits) > 0.02):
        sys.exit(f"{model}: the logits overflow or hardly depend on the image, so they would prove little.")
    return {"shapes": shapes, "logits": logits.tolist()}


def preprocessed(name: str) -> list[float]:
    config = timm.data.resolve_data_config(pretrained_cfg=timm.get_pretrained_cfg(name).to_dict())
    pixels = timm.data.create_transform(**config)(Image.fromarray(portable.photo()))
    return portable.sample_pixels(pixels.numpy()).tolist()


def main() -> None:
    socket.getaddrinfo = refuse_lookup
    names = {f"{each}.{tag}" for each in portable.ARCHITECTURES.values() for tag in TAGS}
    recording = {
        "timm": timm.__version__,
        "models": {model: observe(model) for model in [*portable.ARCHITECTURES, portable.NARROW_VGG]},
        "preprocessed": {
            timm.get_pretrained_cfg(name).hf_hub_id: preprocessed(name)
            for name in sorted(names.intersection(timm.list_pretrained()))
        },
    }
    portable.RECORDING.write_bytes(gzip.compress(json.dumps(recording).encode(), mtime=0))


if __name__ == "__main__":
    main()
