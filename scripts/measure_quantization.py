"""Print the accuracy that each calibration mode loses: the table in docs/quantization.md.

    python -m scripts.measure_quantization resnet ssd face --data FOLDER
    python -m scripts.measure_quantization language --data FOLDER --language-model FILE

FOLDER is the one that `GLUONLIKE_TEST_DATA` names. FILE comes from `gluonlike train-lm --data FOLDER/ptb`.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gluonlike import image, model_zoo, nd
from gluonlike.data.text import LanguageModelDataset
from gluonlike.model_zoo import language_model
from gluonlike.quantization import quantize_net
from tests.model_zoo.detection.coco import coco_map, coco_model
from tests.quantization.mobileface import mobileface_error

MODES = "none", "naive", "percentile", "entropy"
CALIBRATED_ON = 10
"""Every tenth image of imagenet-500 calibrates, and is not scored."""


def prepared(paths: list[Path], net: Any) -> list[Any]:
    return [net.preprocess(image.imread(path)).expand_dims(0) for path in paths]


def compare_modes(name: str, net: Any, photographs: list[Path], score: Callable[[Any], float]) -> None:
    print(f"{name}, float: {score(net):.4f}", flush=True)
    samples = prepared(photographs[::CALIBRATED_ON], net)
    for mode in MODES:
        print(
            f"{name}, {mode}: {score(quantize_net(net, calib_data=samples, calib_mode=mode)):.4f}", flush=True
        )


def resnet(photographs: list[Path]) -> None:
    net = model_zoo.get_model("resnet50_v1b", pretrained=True)
    net.hybridize()
    scored = [path for index, path in enumerate(photographs) if index % CALIBRATED_ON]
    images, labels = prepared(scored, net), [int(path.stem) for path in scored]

    def top_1(model: Any) -> float:
        return float(np.equal([model(each).asnumpy().argmax() for each in images], labels).mean())

    compare_modes("resnet50_v1b top-1", net, photographs, top_1)


def ssd(folder: Path, photographs: list[Path]) -> None:
    net = coco_model(folder)
    compare_modes("SSD mAP", net, photographs, partial(coco_map, folder, preprocess=net.preprocess))


def language(folder: Path, path: Path) -> None:
    saved = language_model.SavedModel.load(path)
    model, text = saved.build(), LanguageModelDataset(folder / "ptb" / "ptb.test.txt", vocab=saved.vocabulary)
    model(nd.zeros((1, 1), dtype="int32"), model.begin_state(1))
    for name, predictor in ("float", None), ("none", quantize_net(model)):
        print(f"Perplexity, {name}: {language_model.perplexity(model, text, predictor=predictor):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+", choices=["resnet", "ssd", "face", "language"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--language-model", type=Path)
    arguments = parser.parse_args()
    photographs = sorted((arguments.data / "imagenet-500").glob("*.jpg"))
    if "resnet" in arguments.models:
        resnet(photographs)
    if "ssd" in arguments.models:
        ssd(arguments.data, photographs)
    for mode in MODES if "face" in arguments.models else ():
        print(f"MobileFace error, {mode}: {mobileface_error(arguments.data, mode):.4f}", flush=True)
    if "language" in arguments.models:
        language(arguments.data, arguments.language_model)


if __name__ == "__main__":
    main()
