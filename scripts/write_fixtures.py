"""Write one small file of each format that gluonlike saves, for every later version to open.

Run it from the repository's root when a format changes, with a new folder:

    python -m scripts.write_fixtures tests/fixtures/0.2

Folders that exist stand for users' files, so they are never written again.
"""

import pickle
import sys
from collections import Counter
from pathlib import Path

import numpy as np

import gluonlike as mx
from gluonlike import autograd, nd, nn
from gluonlike.contrib.quantization import quantize_net
from gluonlike.data.text import CorpusDataset, CorpusSplits, Vocabulary
from gluonlike.model_zoo import language_model as lm
from gluonlike.model_zoo.pretrained import Preprocessing, write_meta
from scripts import pickled_samples

DTYPES = "float16", "float32", "float64", "int8", "uint8", "int32", "int64", "bool"


def write_arrays(folder: Path) -> None:
    arrays = {dtype: nd.array([[0, 1, 2], [3, 4, 5]], dtype=dtype) for dtype in DTYPES}
    for ending in "params", "safetensors":
        nd.save(folder / f"named.{ending}", arrays)
        nd.save(folder / f"listed.{ending}", [nd.array([number]) for number in range(11)])
    dense = nd.array([[0, 0], [0, 7], [0, 0]])
    nd.save(folder / "sparse.params", {kind: dense.tostype(kind) for kind in ("csr", "row_sparse")})


def network() -> nn.HybridSequential:
    net = nn.HybridSequential(prefix="net_")
    with net.name_scope():
        net.add(nn.Dense(2, in_units=3, activation="relu"))
    net.initialize()
    net[0].weight.set_data(nd.array([[1, 2, 3], [-1, 0.5, 0]]))
    net[0].bias.set_data(nd.array([0.5, -1]))
    net.hybridize()
    net(nd.ones((1, 3)))
    return net


def write_models(folder: Path) -> None:
    net = network()
    net.save(folder / "block")
    net.export(folder / "float")
    write_meta(folder / "float", ["cat", "café"], Preprocessing(8, 10, mean=(1, 2, 3), std=(4, 5, 6)))
    examples = nd.array([[1, 1, 1], [-2, 2, 0]])
    quantize_net(net, calib_data=examples, calib_mode="naive").export(folder / "int8")


def write_states(folder: Path) -> None:
    """After one step on the gradient of the outputs' sum at (1, 1, 1)."""
    net = network()
    schedule = mx.lr_scheduler.FactorScheduler(1, 0.5, base_lr=0.25)
    trainer = mx.Trainer(net.collect_params(), "sgd", {"momentum": 0.5, "lr_scheduler": schedule})
    with autograd.record():
        loss = net(nd.ones((1, 3))).sum()
    loss.backward()
    trainer.step(1)
    trainer.save_states(folder / "trainer.states")

    updater = mx.optimizer.get_updater(mx.optimizer.SGD(learning_rate=0.25, momentum=0.5))
    updater(0, nd.array([1, -2]), nd.zeros(2))
    (folder / "updater.states").write_bytes(updater.get_states(dump_optimizer=True))


def write_text(folder: Path) -> None:
    Vocabulary(Counter({"the": 3, "café": 2, '"': 1}), reserved_tokens=["<eos>"]).save(
        folder / "vocabulary.json"
    )
    train, valid = (
        CorpusDataset.from_text("a b c d e\n" * lines, flatten=True, eos="<eos>") for lines in (40, 5)
    )
    run = lm.TrainingRun(
        CorpusSplits(train, valid, None),
        lm.Architecture(embedding_size=8, hidden_size=8, layers=1, dropout=0),
        lm.Recipe(epochs=9, learning_rate=2, steps=5, batch_size=3),
    )
    for _ in range(8):
        run.finish_epoch()
    next(run.train_batches())
    run.checkpoint().save(folder / "language-model")


def write_records(folder: Path) -> None:
    pixels = np.arange(12, dtype="uint8").reshape(2, 2, 3)
    with mx.recordio.MXIndexedRecordIO(folder / "records.idx", folder / "records.rec", "w") as writer:
        writer.write_idx(7, b"plain")
        writer.write_idx(3, b"head" + (0xCED7230A).to_bytes(4, "little") + b"tail")  # The mark of a record.
        writer.write_idx(5, mx.recordio.pack_img((0, [1.5, 2], 9, 0), pixels, img_fmt=".png"))


def write_pickles(folder: Path) -> None:
    (folder / "objects.pickle").write_bytes(pickle.dumps(pickled_samples.samples()))


if __name__ == "__main__":
    (target := Path(sys.argv[1])).mkdir()
    for write in write_arrays, write_models, write_states, write_text, write_records, write_pickles:
        write(target)
