import re
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gluonlike.cli import main
from gluonlike.model_zoo.language_model import SavedModel
from tests.distributed.launching import mpiexec

# Two ranks get one and two of the three streams.
TINY = (
    "train-lm --data text.txt --embedding-size 8 --hidden-size 8 --steps 5 --batch-size 3 --lr 2 --epochs 2"
)
SIGNALLED = """
import os, signal, sys
from gluonlike import cli, distributed
from gluonlike.model_zoo.language_model import TrainingRun
train_on = TrainingRun._train_on
def signalled(run, *batch):
    if distributed.rank() == 1 and run.progress.batches == 5:
        os.kill(os.getpid(), signal.{name})
    return train_on(run, *batch)
signal.signal(signal.SIGINT, signal.default_int_handler)
TrainingRun._train_on = signalled
sys.exit(cli.main())
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("text.txt").write_text("the shop is open today\nand it is shut on sundays\n" * 15)


def job(line, signal=None, ranks=2):
    program = ["-c", SIGNALLED.format(name=signal)] if signal else ["-m", "gluonlike"]
    return mpiexec(*program, *line.split(), folder=Path.cwd(), ranks=ranks)


def weights(path):
    return list(SavedModel.load(path).weights.values())


def test_a_killed_job_resumes_on_more_ranks_and_ends_as_one_process_does(capsys):
    assert job(f"{TINY} --dropout 0 --save job --save-every 2", "SIGKILL").returncode != 0
    resumed = job("train-lm --resume job", ranks=3)
    assert resumed.returncode == 0, resumed.stderr
    assert resumed.stdout.count("Resuming epoch 1 after 4 batches.") == resumed.stdout.count("Sample:") == 1
    assert main(f"{TINY} --dropout 0 --save alone".split()) == 0
    for found, expected in zip(weights("job"), weights("alone"), strict=True):
        assert_allclose(found, expected, rtol=0, atol=1e-5)
    pattern = r"train ppl \S+ \| valid ppl \S+"
    assert re.findall(pattern, resumed.stdout) == re.findall(pattern, capsys.readouterr().out) != []


def test_ctrl_c_on_one_rank_saves_a_job_that_resumes_exactly_even_with_dropout():
    stopped = job(f"{TINY} --save stopped", "SIGINT")
    assert (stopped.returncode, stopped.stderr.count("interrupted and saved")) == (130, 1)
    assert "Resuming epoch 1 after 6 batches." in job("train-lm --resume stopped").stdout
    assert job(f"{TINY} --save whole").returncode == 0
    for found, expected in zip(weights("stopped"), weights("whole"), strict=True):
        assert_array_equal(found, expected)


def test_a_mistake_that_only_rank_0_sees_ends_the_job_and_keeps_the_file():
    Path("precious").write_text("mine")
    failed = job(f"{TINY} --save precious")
    assert failed.returncode != 0
    assert "rank 0 of 2 ends the job: 'precious' exists" in failed.stderr
    assert Path("precious").read_text() == "mine"
