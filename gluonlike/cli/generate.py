"""`gluonlike generate`."""

import argparse

from gluonlike import nd, random
from gluonlike.cli.devices import add_device_option
from gluonlike.model_zoo.language_model import SavedModel, generate
from gluonlike.quantization import quantize_net

SUMMARY = "Sample text from a saved language model."
EXAMPLE = 'gluonlike generate novel.lm --prompt "It was a dark" --words 50'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="FILE", help="a file written by train-lm --save")
    add("--prompt", default="", metavar="TEXT", help="text to continue")
    add("--words", type=int, default=100, metavar="N", help="words and line ends to add (default: 100)")
    add("--temperature", type=float, default=1.0, metavar="X", help="0 takes the likeliest word (default: 1)")
    add("--top-k", type=int, metavar="N", help="draw from only the N likeliest words")
    add("--seed", type=int, metavar="N", help="makes the text repeatable")
    add("--int8", action="store_true", help="compute with 8-bit weights, which is faster for a large model")
    add_device_option(parser)


def run(arguments: argparse.Namespace) -> None:
    saved = SavedModel.load(arguments.model)
    model = saved.build(arguments.device)
    if arguments.seed is not None:
        random.seed(arguments.seed)
    options = {name: getattr(arguments, name) for name in ("prompt", "words", "temperature", "top_k")}
    if arguments.int8:
        model(nd.zeros((1, 1), arguments.device, "int32"), model.begin_state(1, ctx=arguments.device))
        options["predictor"] = quantize_net(model, quantize_mode="smart", ctx=arguments.device)
    print(generate(model, saved.vocabulary, **options))
