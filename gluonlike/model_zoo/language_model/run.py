"""Training a language model, in a way that can stop after any batch and continue exactly."""

import contextlib
import dataclasses
import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from gluonlike import autograd, distributed, nd, random
from gluonlike.core import rng
from gluonlike.core.context import Context, current_context
from gluonlike.core.precision import using_policy
from gluonlike.core.types import Array
from gluonlike.data.text import CorpusSplits, LanguageModelDataset
from gluonlike.errors import ArgumentError, DivergenceError
from gluonlike.model_zoo.language_model.evaluation import LARGEST_LOSS, MeanLoss, evaluation_batches
from gluonlike.model_zoo.language_model.model import WordLanguageModel
from gluonlike.model_zoo.language_model.saved import SavedModel, copy_weights, load_weights
from gluonlike.model_zoo.language_model.settings import Architecture, Recipe
from gluonlike.support.messages import argument
from gluonlike.training import Trainer, amp
from gluonlike.training.utils import clip_global_norm

_HASHED_AT_ONCE = 1 << 20


class BatchReport(NamedTuple):
    tokens: int
    loss: float
    """The mean over the epoch so far."""


class EpochReport(NamedTuple):
    epoch: int
    learning_rate: float
    train_perplexity: float
    valid_perplexity: float
    is_best: bool


@dataclass
class Progress:
    """Finished epochs, and the finished batches of the next with their tokens and summed loss."""

    epochs: int = 0
    batches: int = 0
    tokens: int = 0
    total_loss: float = 0.0
    best_loss: float | None = None


class TrainingRun:
    """A model in training. For each epoch, exhaust `train_batches()` and then call `finish_epoch()`.

    Between any two batches, `checkpoint()` gives what `resume` needs. `notes` is plain data of the
    caller's that is saved along. A run seeds gluonlike's generator, and returns to its own place in it
    before each batch.

    With `across_ranks`, the ranks of the job divide each batch's streams. All must make the same calls, and
    all get the same reports and checkpoints. Any number of ranks can resume from those.
    """

    def __init__(
        self,
        splits: CorpusSplits,
        architecture: Architecture | None = None,
        recipe: Recipe | None = None,
        ctx: Context | None = None,
        notes: dict[str, Any] | None = None,
        across_ranks: bool = False,
    ) -> None:
        self.recipe = recipe = recipe or Recipe()
        self._group = group = distributed.init() if across_ranks else distributed.Group()
        if recipe.batch_size < group.size:
            raise ArgumentError(
                f"{group.size} ranks need a {argument('batch_size')} of at least {group.size}, "
                f"but got {recipe.batch_size}."
            )
        self.ctx = ctx or current_context()
        self.notes = notes or {}
        self.progress = Progress()

        self.vocabulary = splits.train.build_vocabulary(min_freq=recipe.min_count)
        if set(self.vocabulary) <= {self.vocabulary.unknown_token, splits.train.eos}:
            raise ArgumentError(
                f"No word occurs {recipe.min_count} or more times in {splits.train.name}. "
                f"Lower {argument('min_count')}."
            )
        self.train_text = LanguageModelDataset(splits.train, self.vocabulary)
        self.valid_text = LanguageModelDataset(splits.valid, self.vocabulary)
        self.test_text = None if splits.test is None else LanguageModelDataset(splits.test, self.vocabulary)
        self.batches = self.train_text.bptt_batchify(recipe.steps, recipe.batch_size)
        self._valid_batches = evaluation_batches(self.valid_text, recipe.steps, recipe.batch_size)
        self._fingerprint = _fingerprint(self.train_text, self.valid_text)
        self._streams = group.share_of(recipe.batch_size)
        self._own_batches = self.batches.streams(self._streams)
        group.agree(
            "starting to train", [recipe, architecture, f"the text with the hash {self._fingerprint}"]
        )

        random.seed(recipe.seed)
        self.model = WordLanguageModel(len(self.vocabulary), architecture, prefix="model_")
        self.model.initialize(ctx=self.ctx)
        kvstore = "dist_sync" if across_ranks else "device"
        self.trainer = Trainer(
            self.model.collect_params(), "sgd", {"learning_rate": recipe.learning_rate}, kvstore
        )
        self._parameters = list(self.model.collect_params().values())
        self._mean_loss = MeanLoss(self.model)
        self._state = self.model.begin_state(self._own_batches.batch_size, ctx=self.ctx)
        self._random_state = random.get_state()
        self._best_weights: dict[str, Array] | None = None

    @classmethod
    def resume(
        cls,
        saved: SavedModel,
        splits: CorpusSplits,
        ctx: Context | None = None,
        epochs: int | None = None,
        across_ranks: bool = False,
    ) -> Self:
        """Continue from a `checkpoint()` on the same text, up to a new total of `epochs` if given."""
        if (training := saved.training) is None:
            raise ArgumentError("This model was saved without its training state, so it cannot resume.")
        recipe = Recipe(**training["recipe"] | ({} if epochs is None else {"epochs": epochs}))
        run = cls(splits, saved.architecture, recipe, ctx, training["notes"], across_ranks)
        if run._fingerprint != training["fingerprint"] or list(run.vocabulary) != list(saved.vocabulary):
            raise ArgumentError(
                f"The saved model was not trained on {splits.train.name} and validated on "
                f"{splits.valid.name} as they are now. Resume with the same text, or start afresh."
            )
        run.progress = Progress(**training["progress"])
        load_weights(run.model, training["latest_weights"] or saved.weights, run.ctx)
        run.trainer.set_states(training["trainer"])
        run._state = [nd.array(part[:, run._streams], run.ctx) for part in training["state"]]
        run._random_state = training["random_state"]
        run._best_weights = None if run.progress.best_loss is None else saved.weights
        return run

    @property
    def is_finished(self) -> bool:
        return self.progress.epochs >= self.recipe.epochs

    def train_batches(self) -> Iterator[BatchReport]:
        """Train on what is left of this epoch, reporting after each batch."""
        while self.progress.batches < len(self.batches):
            tokens, targets = self._own_batches[self.progress.batches]
            loss = self._train_on(tokens.as_in_context(self.ctx), targets.as_in_context(self.ctx))
            self.progress.batches += 1
            count = len(targets) * self.recipe.batch_size
            self.progress.tokens += count
            self.progress.total_loss += loss * count
            yield BatchReport(count, self.progress.total_loss / self.progress.tokens)

    def validate(self) -> float:
        """The mean loss on the validation text. It changes nothing, so a lone rank may interrupt it."""
        batches = self._valid_batches
        own = batches.streams(self._group.share_of(batches.batch_size))
        loss = self._mean_loss.over(own, self.ctx) if own.batch_size else 0.0
        return sum(self._group.gather(loss * (own.batch_size / batches.batch_size), "validating"))

    def finish_epoch(self, valid_loss: float | None = None) -> EpochReport:
        """Train on any batches that are left and validate. Keep the weights, or lower the learning rate.

        `valid_loss` saves validating again, if `validate()` was called after the epoch's last batch.
        """
        for _ in self.train_batches():
            valid_loss = None
        loss = self.validate() if valid_loss is None else valid_loss
        self._require_finite(loss <= LARGEST_LOSS, f"the validation loss is {loss:.4g}")
        done, rate = self.progress, self.trainer.learning_rate
        if is_best := done.best_loss is None or loss < done.best_loss:
            self._best_weights = copy_weights(self.model)
        else:
            self.trainer.set_learning_rate(rate / self.recipe.anneal)
        self.progress = Progress(done.epochs + 1, best_loss=loss if is_best else done.best_loss)
        self._state = self.model.begin_state(self._own_batches.batch_size, ctx=self.ctx)
        train_perplexity = math.exp(done.total_loss / done.tokens)
        return EpochReport(self.progress.epochs, rate, train_perplexity, math.exp(loss), is_best)

    def best(self) -> SavedModel:
        """The model with the lowest validation loss, or before any validation the present one."""
        return SavedModel(
            self.model.architecture, self.vocabulary, self._best_weights or copy_weights(self.model)
        )

    def checkpoint(self) -> SavedModel:
        """`best()`, with all that it takes to resume from here."""
        best, latest = self.best(), copy_weights(self.model)
        self._require_finite(
            all(np.isfinite(array).all() for array in latest.values()), "a weight is not finite"
        )
        is_best = all(np.array_equal(array, best.weights[name]) for name, array in latest.items())
        states = self._group.gather([part.asnumpy() for part in self._state], "making a checkpoint")
        training = {
            "recipe": dataclasses.asdict(self.recipe),
            "notes": self.notes,
            "fingerprint": self._fingerprint,
            "progress": dataclasses.asdict(self.progress),
            "latest_weights": None if is_best else latest,
            "trainer": self.trainer.get_states(),
            "state": [np.concatenate(parts, axis=1) for parts in zip(*states, strict=True)],
            "random_state": self._random_state,
        }
        return dataclasses.replace(best, training=training)

    def _train_on(self, tokens: nd.NDArray, targets: nd.NDArray) -> float:
        random.set_state(self._random_state)
        with autograd.record(), self._own_dropout(), self._precision():
            loss, state = self._mean_loss(tokens, targets, self._state)
        share = self._own_batches.batch_size / self.recipe.batch_size
        value = sum(self._group.gather(float(loss) * share, "training"))
        self._require_finite(value <= LARGEST_LOSS, f"the loss is {value:.4g}")
        loss.backward(nd.full(loss.shape, share, self.ctx))
        self.trainer.allreduce_grads()
        gradients = [parameter.grad() for parameter in self._parameters]
        norm = float(clip_global_norm(gradients, self.recipe.clip, check_isfinite=False))
        self._require_finite(math.isfinite(norm), f"the norm of the gradients is {norm}")
        self.trainer.update(1)
        self._state = [part.detach() for part in state]
        self._random_state = random.get_state()
        return value

    def _precision(self) -> contextlib.AbstractContextManager[Any]:
        dtype = self.recipe.dtype
        return contextlib.nullcontext() if dtype == "float32" else using_policy(amp.policy_for(dtype))

    def _own_dropout(self) -> contextlib.AbstractContextManager[Any]:
        """The ranks keep one random state, which is the checkpoint's, but must drop different units."""
        group = self._group
        return rng.own_stream(rng.next_key() ^ group.rank) if group.size > 1 else contextlib.nullcontext()

    def _require_finite(self, holds: bool, finding: str) -> None:
        if not holds:
            raise DivergenceError(
                f"Training diverged in epoch {self.progress.epochs + 1} after {self.progress.batches} "
                f"batches: {finding}. Try a lower learning rate."
            )


def _fingerprint(*texts: LanguageModelDataset) -> str:
    digest = hashlib.sha256(repr([len(text) for text in texts]).encode())
    for text in texts:
        for start in range(0, len(text), _HASHED_AT_ONCE):
            digest.update(text[start : start + _HASHED_AT_ONCE].astype("<i4").tobytes())
    return digest.hexdigest()
