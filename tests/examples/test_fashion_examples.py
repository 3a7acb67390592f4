import runpy

import numpy as np
import pytest
from PIL import Image

from gluonlike import nd
from gluonlike.data.vision import FashionMNIST
from tests.data.conftest import loopback_only as loopback_only
from tests.distributed.launching import mpiexec
from tests.examples.conftest import EXAMPLES, figure, stripes

ALL_BUT_THE_WRONG_LABEL = pytest.approx(20 / 21, abs=1e-4)


def test_the_classifier_learns_and_is_saved(run_example, clothes):
    lines = run_example(
        "fashion_mnist.py", "--root", clothes, "--batch-size", 10, "--epochs", 2, "--save", "net"
    )
    assert figure(lines[-1], "accuracy") == ALL_BUT_THE_WRONG_LABEL
    net = runpy.run_path(str(EXAMPLES / "fashion_mnist.py"))["build_network"]()
    net.load_parameters("net")
    images = nd.array(stripes(np.array([7, 2]))[:, None] / 255)
    assert net(images).argmax(axis=1).asnumpy().tolist() == [7, 2]


def test_the_gan_learns_which_rows_are_bright(run_example, clothes):
    run_example("dcgan.py", "--root", clothes, "--batch-size", 10, "--epochs", 8, "--width", 8)
    samples = np.asarray(Image.open("dcgan.png")).reshape(8, 28, 8, 28)
    rows = samples.mean(axis=(0, 2, 3))
    # The real rows average 41 and 255. An untrained generator gives 127 everywhere.
    assert rows[:22].mean() < 90
    assert rows[22:].mean() > 170


def test_two_ranks_train_as_one_does_on_both_batches(run_example, clothes):
    script, options = "distributed_training.py", ["--root", str(clothes), "--epochs", "2"]
    alone = run_example(script, *options, "--batch-size", 20, "--save", "alone")
    launch = (
        "import runpy; from gluonlike.data.vision.datasets import published; "
        f"published.FashionMNIST.contents = {FashionMNIST.contents}; "
        "published.fetch = None; "  # The ranks must not download, whatever happens.
        f"runpy.run_path({str(EXAMPLES / script)!r}, run_name='__main__')"
    )
    job = mpiexec("-c", launch, *options, "--batch-size", "10", "--save", "together", folder=clothes)
    assert (job.returncode, job.stdout.splitlines()) == (0, alone), job.stderr
    assert figure(alone[-1], "accuracy") == ALL_BUT_THE_WRONG_LABEL
    together = nd.load("together")
    for name, array in nd.load("alone").items():
        np.testing.assert_allclose(together[name].asnumpy(), array.asnumpy(), atol=1e-5)
