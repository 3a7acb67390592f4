import re
from pathlib import Path

import pytest

from gluonlike.cli import main
from tests.training.events import scalars


def test_steps_and_epochs_continue_after_resuming(tmp_path, monkeypatch, capsys):
    pytest.importorskip("tensorboardX")
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("the shop is open today\n" * 40)
    start = "--data text.txt --embedding-size 8 --hidden-size 8 --steps 5 --batch-size 3 --epochs 1 --save lm"
    for options in start, "--resume lm --epochs 2":
        assert main(["train-lm", "--tensorboard", "logs", *options.split()]) == 0
    logged = scalars("logs")
    batches = len(logged["training/loss"]) // 2
    assert logged["epoch"] == [(step + 1, step // batches + 1) for step in range(2 * batches)]
    printed = map(float, re.findall(r"valid ppl ([\d.]+)", capsys.readouterr().out))
    assert logged["validation/perplexity"] == [
        (step, pytest.approx(value, abs=0.05))
        for step, value in zip((batches, 2 * batches), printed, strict=True)
    ]
