"""Evaluating a language model's loss on a text."""

import math
import sys
from typing import Any

from gluonlike import autograd, nn
from gluonlike.core.context import Context
from gluonlike.data.text import BPTTBatches, LanguageModelDataset
from gluonlike.model_zoo.language_model.model import WordLanguageModel
from gluonlike.training.loss import SoftmaxCrossEntropyLoss

LARGEST_LOSS = math.log(sys.float_info.max)
"""Beyond this, perplexity is infinite."""


class MeanLoss(nn.HybridBlock):
    """A model and its cross-entropy per token as one block, so that the scores stay inside one plan."""

    def __init__(self, model: WordLanguageModel, predictor: nn.Block | None = None) -> None:
        super().__init__(prefix="")
        self.model = model if predictor is None else predictor
        self._begin_state = model.begin_state
        self.loss = SoftmaxCrossEntropyLoss(prefix="loss_")
        self.hybridize()

    def forward(self, tokens: Any, targets: Any, state: list[Any]) -> tuple[Any, list[Any]]:
        scores, state = self.model(tokens, state)
        return self.loss(scores, targets).mean(), state

    def over(self, batches: BPTTBatches, ctx: Context) -> float:
        """The mean over all targets in `batches`, without dropout."""
        state = self._begin_state(batches.batch_size, ctx=ctx)
        total = 0.0
        with autograd.pause():
            for index in range(len(batches)):
                tokens, targets = batches[index]
                loss, state = self(tokens.as_in_context(ctx), targets.as_in_context(ctx), state)
                total += float(loss) * targets.size
        return total / batches.num_tokens


def evaluation_batches(text: LanguageModelDataset, steps: int, batch_size: int) -> BPTTBatches:
    """At most `batch_size` streams: fewer if the text is too short to give each `steps` steps."""
    return text.bptt_batchify(steps, max(1, min(batch_size, len(text) // (steps + 1))))


def perplexity(
    model: WordLanguageModel,
    text: LanguageModelDataset,
    steps: int = 35,
    batch_size: int = 20,
    predictor: nn.Block | None = None,
) -> float:
    """`exp` of the mean loss per token, with `text` cut into up to `batch_size` streams. Hybridizes `model`.

    `text` must use the model's vocabulary. A `predictor`, such as the model's quantized form, computes the
    scores in its place.
    """
    ctx = model.embedding.weight.list_ctx()[0]
    loss = MeanLoss(model, predictor).over(evaluation_batches(text, steps, batch_size), ctx)
    return math.inf if loss > LARGEST_LOSS else math.exp(loss)
