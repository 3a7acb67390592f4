"""Generating text by sampling from a language model."""

import math
import warnings

import numpy as np

from gluonlike import autograd, nd, nn
from gluonlike.core import rng
from gluonlike.core.types import Array
from gluonlike.data.text import EOS_TOKEN, Vocabulary, tokenize
from gluonlike.errors import ArgumentError
from gluonlike.model_zoo.language_model.model import WordLanguageModel
from gluonlike.support.messages import argument


def generate(
    model: WordLanguageModel,
    vocabulary: Vocabulary,
    prompt: str = "",
    words: int = 100,
    temperature: float = 1.0,
    top_k: int | None = None,
    predictor: nn.Block | None = None,
) -> str:
    """`prompt` and the next `words` tokens, of which each `<eos>` is a line break. `random.seed` fixes them.

    Scores are divided by `temperature`, and 0 takes the likeliest word. `top_k` draws from only that many
    of the likeliest. The unknown token is never drawn. Prompt words outside `vocabulary` give a warning.
    A `predictor`, such as the model's quantized form, computes the scores in its place.
    """
    if words < 0:
        raise ArgumentError(f"{argument('words')} must be 0 or more, but got {words}.")
    if not 0 <= temperature < math.inf:
        raise ArgumentError(f"{argument('temperature')} must be 0 or more and finite, but got {temperature}.")
    if top_k is not None and top_k < 1:
        raise ArgumentError(f"{argument('top_k')} must be a positive integer, but got {top_k}.")
    tokens = tokenize(prompt)
    if unknown := [token for token in dict.fromkeys(tokens) if token not in vocabulary]:
        listed = ", ".join(map(repr, unknown))
        warnings.warn(
            f"The model does not know {listed}, and reads {vocabulary.unknown_token}.", stacklevel=2
        )

    reader, generator = _Reader(model, predictor), rng.numpy_generator()
    for index in vocabulary.to_indices([EOS_TOKEN, *tokens]):  # A prompt starts a line.
        scores = reader.read(index)
    for _ in range(words):
        scores[vocabulary.to_indices(vocabulary.unknown_token)] = -math.inf
        index = _draw(scores, temperature, top_k, generator)
        tokens.append(vocabulary.to_tokens(index))
        scores = reader.read(index)
    return _as_text(tokens)


class _Reader:
    """Feeds a model one token at a time."""

    def __init__(self, model: WordLanguageModel, predictor: nn.Block | None) -> None:
        self._model = model if predictor is None else predictor
        self._ctx = model.embedding.weight.list_ctx()[0]
        self._state = model.begin_state(1, ctx=self._ctx)

    def read(self, index: int) -> Array:
        """The scores of the token after this one."""
        with autograd.pause():
            scores, self._state = self._model(nd.array([[index]], self._ctx, "int32"), self._state)
        return np.asarray(scores, np.float64).ravel()


def _draw(scores: Array, temperature: float, top_k: int | None, generator: np.random.Generator) -> int:
    if not math.isfinite(highest := scores.max()):
        raise ArgumentError(f"Cannot sample from a model whose highest score is {highest}. Train it again.")
    if temperature == 0:
        return int(scores.argmax())
    candidates = np.arange(len(scores)) if top_k is None else np.argsort(-scores, kind="stable")[:top_k]
    with np.errstate(over="ignore"):
        weights = np.exp((scores[candidates] - highest) / temperature)
    return int(generator.choice(candidates, p=weights / weights.sum()))


def _as_text(tokens: list[str]) -> str:
    lines: list[list[str]] = [[]]
    for token in tokens:
        if token == EOS_TOKEN:
            lines.append([])
        else:
            lines[-1].append(token)
    return "\n".join(map(" ".join, lines))
