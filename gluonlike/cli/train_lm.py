"""`gluonlike train-lm`, and what its `--tensorboard` option records."""

import argparse
import contextlib
import io
import shlex
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from gluonlike import distributed, random
from gluonlike.cli.interrupts import DeferredInterrupt
from gluonlike.cli.train_options import add_arguments, resume_run, save_path, start_run
from gluonlike.model_zoo.language_model import TrainingRun, generate, perplexity
from gluonlike.model_zoo.language_model.run import BatchReport, EpochReport
from gluonlike.training.tensorboard import ScalarLog

__all__ = ["EXAMPLE", "SUMMARY", "add_arguments", "run"]

SUMMARY = "Train a word language model."
EXAMPLE = "gluonlike train-lm --data novel.txt --save novel.lm --epochs 5"


class _TrainingLog:
    """The TensorBoard log, if there are `scalars`. Steps count batches over all epochs; epochs start at 1."""

    def __init__(self, training: TrainingRun, scalars: ScalarLog | None) -> None:
        self._training, self._scalars = training, scalars

    def add_batch(self, report: BatchReport, speed: float) -> None:
        values = {"training/loss": report.loss, "training/tokens_per_second": speed}
        self._write(values, self._training.progress.epochs + 1)

    def add_epoch(self, report: EpochReport) -> None:
        values = {
            "training/perplexity": report.train_perplexity,
            "training/learning_rate": report.learning_rate,
            "validation/perplexity": report.valid_perplexity,
        }
        self._write(values, report.epoch)

    def _write(self, values: dict[str, float], epoch: int) -> None:
        if self._scalars:
            self._scalars.write(values, _step(self._training), epoch)


def run(arguments: argparse.Namespace) -> None:
    if distributed.rank() == 0:
        _train(arguments, save_path(arguments))
        return
    # Rank 0 alone saves, and tells how the job goes or that it was interrupted.
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(KeyboardInterrupt):
        _train(arguments, arguments.save or arguments.resume)


def _train(arguments: argparse.Namespace, path: Path | None) -> None:
    training = resume_run(arguments) if arguments.resume else start_run(arguments)
    _introduce(training, path)
    if training.is_finished and arguments.save:
        _save(training, arguments.save)
    with _open_log(training, arguments.tensorboard if distributed.is_leader() else None) as log:
        while not training.is_finished:
            _run_epoch(training, path, arguments, log)
    if distributed.is_leader():
        _conclude(training, path)


def _save(training: TrainingRun, path: Path) -> None:
    checkpoint = training.checkpoint()  # Every rank has a part in it.
    if distributed.is_leader():
        checkpoint.save(path)


def _introduce(training: TrainingRun, path: Path | None) -> None:
    text, valid, progress = training.train_text, training.valid_text, training.progress
    size = sum(parameter.data().size for parameter in training.model.collect_params().values())
    print(f"Training on {text.corpus.name}: {len(text):,} tokens, vocabulary {len(training.vocabulary):,}.")
    print(f"Validating on {len(valid):,} tokens, of which {valid.count_unknown():,} are unknown.")
    print(f"The {training.model.architecture.cell} model has {size:,} parameters on {training.ctx}.")
    if (ranks := distributed.size()) > 1:
        print(f"{ranks} ranks share each batch of {training.recipe.batch_size} streams.")
    if training.is_finished:
        print(f"It has finished epoch {progress.epochs}. Pass a higher --epochs to train it further.")
    elif progress.epochs or progress.batches:
        print(f"Resuming epoch {progress.epochs + 1} after {progress.batches:,} batches.")
    if path is None:
        print("It will not be saved: pass --save FILE to keep it.")


def _run_epoch(
    training: TrainingRun, path: Path | None, arguments: argparse.Namespace, log: _TrainingLog
) -> None:
    started = time.perf_counter()
    with DeferredInterrupt() as interrupt:
        speed = _train_batches(training, path, arguments, interrupt, log)
        if (valid_loss := interrupt.unless_requested(training.validate)) is not None:
            report = training.finish_epoch(valid_loss)
            log.add_epoch(report)
            print(
                f"epoch {report.epoch} | lr {report.learning_rate:g}"
                f" | train ppl {report.train_perplexity:.1f} | valid ppl {report.valid_perplexity:.1f}"
                f" | {speed:,.0f} tokens/s | {time.perf_counter() - started:.1f} s"
            )
        if path is not None:
            _save(training, path)
        is_interrupted = interrupt.is_requested_anywhere()
    if is_interrupted and path is not None:
        raise KeyboardInterrupt(
            f"interrupted and saved. Continue with: gluonlike train-lm --resume {_quoted(path)}"
        )
    if is_interrupted:
        raise KeyboardInterrupt


def _train_batches(
    training: TrainingRun,
    path: Path | None,
    arguments: argparse.Namespace,
    interrupt: DeferredInterrupt,
    log: _TrainingLog,
) -> float:
    """Train until the epoch ends or Ctrl-C is pressed, and return the tokens per second."""
    from tqdm import tqdm

    started, tokens, speed = time.perf_counter(), 0, 0.0
    with tqdm(
        desc=f"epoch {training.progress.epochs + 1}/{training.recipe.epochs}",
        total=len(training.batches),
        initial=training.progress.batches,
        bar_format="{l_bar}{bar}| {n_fmt}/{total_fmt} [{remaining} left{postfix}]",
        mininterval=0.1 if sys.stderr.isatty() else 5,
        delay=0.5,
        leave=False,
        disable=arguments.no_progress or not distributed.is_leader(),
    ) as bar:
        for report in training.train_batches():
            tokens += report.tokens
            speed = tokens / (time.perf_counter() - started)
            bar.set_postfix_str(f"loss {report.loss:.2f}, {speed:,.0f} tokens/s", refresh=False)
            bar.update()
            log.add_batch(report, speed)
            if interrupt.is_requested_anywhere():
                break
            if path and arguments.save_every and training.progress.batches % arguments.save_every == 0:
                _save(training, path)
    return speed


def _conclude(training: TrainingRun, path: Path | None) -> None:
    model, recipe = training.best().build(training.ctx), training.recipe
    if training.test_text is not None:
        result = perplexity(model, training.test_text, recipe.steps, recipe.batch_size)
        print(f"best model | test ppl {result:.1f}")
    random.seed(recipe.seed)
    print(f"\nSample:\n{generate(model, training.vocabulary, words=80, temperature=0.8)}")
    if path is not None:
        print(f"\nFor more: gluonlike generate {_quoted(path)}")


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


@contextlib.contextmanager
def _open_log(training: TrainingRun, folder: Path | None) -> Iterator[_TrainingLog]:
    if folder is None:
        yield _TrainingLog(training, None)
    else:
        with contextlib.closing(ScalarLog(folder, _step(training))) as scalars:
            yield _TrainingLog(training, scalars)


def _step(training: TrainingRun) -> int:
    return training.progress.epochs * len(training.batches) + training.progress.batches
