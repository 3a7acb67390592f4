"""The models of Dive into Deep Learning, trained by its own package on small data that is made here."""

import itertools
import random

import matplotlib
import mxnet as mx
import numpy
import pytest
from mxnet import autograd, gluon, init, np, npx
from mxnet.gluon import nn

matplotlib.use("Agg")

from d2l import mxnet as d2l

WORDS = ["one", "two", "three", "four", "five"]


@pytest.fixture(autouse=True)
def numpy_mode():
    npx.set_np()
    mx.random.seed(0)
    random.seed(0)
    yield
    npx.reset_np()
    d2l.plt.close("all")


def fit(model, data, epochs, **options):
    """The last point of each curve that the model draws."""
    model.board.display = False
    model.plot_train_per_epoch = 1
    d2l.Trainer(epochs, **options).fit(model, data)
    return {label: float(points[-1].y) for label, points in model.board.data.items()}


@pytest.mark.parametrize("is_concise", [False, True])
def test_linear_regression_finds_the_weights_and_draws_its_progress(is_concise):
    model = d2l.LinearRegression(0.1) if is_concise else d2l.LinearRegressionScratch(2, 0.1)
    d2l.Trainer(2).fit(model, d2l.SyntheticRegressionData(np.array([2, -3.4]), 4.2, num_val=64))
    w, b = model.get_w_b() if is_concise else (model.w, model.b)
    assert [*w.reshape(-1).tolist(), float(b)] == pytest.approx([2, -3.4, 4.2], abs=0.03)
    legend = model.board.fig.axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["train_loss", "val_loss"]


class Bars(d2l.DataModule):
    """Noisy pictures with a bright bar, whose place is the class."""

    def __init__(self):
        super().__init__(num_workers=1)
        noise = numpy.random.RandomState(0)
        labels = noise.randint(4, size=320).astype("int32")
        pictures = noise.randint(60, size=(320, 16, 16, 1)).astype("uint8")
        for picture, label in zip(pictures, labels, strict=True):
            picture[4 * label : 4 * label + 4] += 190
        self.pictures, self.labels = np.array(pictures, dtype="uint8"), labels

    def get_dataloader(self, train):
        part = slice(0, 256) if train else slice(256, None)
        prepare = d2l.transforms.Compose([d2l.transforms.Resize(28), d2l.transforms.ToTensor()])
        samples = gluon.data.ArrayDataset(self.pictures[part], self.labels[part]).transform_first(prepare)
        return gluon.data.DataLoader(samples, 32, shuffle=train, num_workers=self.num_workers)


def test_softmax_regression():
    assert fit(d2l.SoftmaxRegression(4, 0.1), Bars(), 2)["val_acc"] == 1


def test_lenet():
    model = d2l.LeNet(num_classes=4)
    model.configure_optimizers = lambda: gluon.Trainer(
        model.collect_params(), "adam", {"learning_rate": 0.01}
    )
    model.layer_summary((1, 1, 28, 28))
    assert fit(model, Bars(), 12)["val_acc"] > 0.9


def test_resnet(capsys):
    net, data = d2l.resnet18(4), Bars()
    net.initialize(init.Xavier())
    trainer = gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.05})
    batches = [(x[:12, :, ::2, ::2], y[:12]) for x, y in itertools.islice(data.train_dataloader(), 5)]
    d2l.train_ch13(net, batches, batches[:1], gluon.loss.SoftmaxCrossEntropyLoss(), trainer, 3, [d2l.cpu()])
    assert "train acc 1.000" in capsys.readouterr().out


class Counting(d2l.TimeMachine):
    def _download(self):
        return " ".join(WORDS * 60)


@pytest.mark.parametrize("kind", ["scratch", "RNN", "GRU"])
def test_language_models_learn_to_count(kind):
    data = Counting(batch_size=64, num_steps=12, num_train=1024, num_val=128)
    size = len(data.vocab)
    if kind == "scratch":
        model = d2l.RNNLMScratch(d2l.RNNScratch(size, 32, sigma=0.1), size, lr=1)
    else:
        model = d2l.RNNLM(d2l.RNN(32) if kind == "RNN" else d2l.GRU(32, 1), size, lr=2)
    assert fit(model, data, 15, gradient_clip_val=1)["val_ppl"] < 1.5
    assert model.predict("one two t", 14, data.vocab, d2l.cpu()) == "one two three four five"


class Reversing(d2l.MTFraEng):
    def _download(self):
        sentences = [random.sample(WORDS, random.randint(2, 3)) for _ in range(576)]
        return "\n".join(f"{' '.join(words)}\t{' '.join(reversed(words))}" for words in sentences)


class RecurrentDecoder(d2l.Decoder):
    """The package leaves decoders to the reader."""

    def __init__(self, words):
        super().__init__()
        self.embedding, self.rnn, self.scores = (
            nn.Embedding(words, 16),
            d2l.GRU(48, 1),
            nn.Dense(words, flatten=False),
        )
        self.initialize(init.Xavier())

    def init_state(self, encoded, *lengths):
        return encoded[1]

    def forward(self, tokens, state):
        outputs, state = self.rnn(self.embedding(tokens.T), state)
        return self.scores(outputs).swapaxes(0, 1), state


class AttendingDecoder(d2l.Decoder):
    def __init__(self, words):
        super().__init__()
        self.embedding, self.positions = nn.Embedding(words, 32), d2l.PositionalEncoding(32, 0)
        self.to_self, self.to_source = d2l.MultiHeadAttention(32, 4, 0), d2l.MultiHeadAttention(32, 4, 0)
        self.norm, self.scores = d2l.AddNorm(0), nn.Dense(words, flatten=False)
        self.initialize(init.Xavier())

    def init_state(self, encoded, lengths):
        return encoded, lengths, np.zeros((len(encoded), 0))

    def forward(self, tokens, state):
        encoded, lengths, earlier = state
        seen = np.concatenate([earlier, tokens.astype("float32")], 1)
        x = self.positions(self.embedding(seen) * 4)
        x = x + self.to_self(x, x, x, np.tile(np.arange(1, seen.shape[1] + 1), (len(seen), 1)))
        x = self.norm(x, self.to_source(x, encoded, encoded, lengths))
        return self.scores(x)[:, earlier.shape[1] :], (encoded, lengths, seen)


@pytest.mark.parametrize("kind", ["seq2seq", "transformer"])
def test_translators_learn_to_reverse(kind):
    data = Reversing(batch_size=64, num_steps=4, num_val=64)
    sources, targets = len(data.src_vocab), len(data.tgt_vocab)
    if kind == "seq2seq":
        parts = d2l.Seq2SeqEncoder(sources, 16, 48, 1), RecurrentDecoder(targets)
    else:
        parts = d2l.TransformerEncoder(sources, 32, 32, 4, 1, 0.0), AttendingDecoder(targets)
    model = d2l.Seq2Seq(*parts, tgt_pad=data.tgt_vocab["<pad>"], lr=0.01)
    assert fit(model, data, 25, gradient_clip_val=1)["val_loss"] < 0.1
    predicted, _ = model.predict_step(data.build(["five one three"], ["three one five"]), d2l.cpu(), 4)
    assert data.tgt_vocab.to_tokens(predicted[0].tolist()) == ["three", "one", "five", "<eos>"]


def test_bert_learns_to_fill_in_words():
    text = d2l._WikiTextDataset([[" ".join(WORDS)] * 3] * 96, max_len=13)
    net, loss, words = (
        d2l.BERTModel(len(text.vocab), 32, 32, 2, 1, 0.0, 13),
        gluon.loss.SoftmaxCELoss(),
        len(text.vocab),
    )
    net.initialize(init.Xavier())
    trainer, losses = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.01}), []
    for _ in range(12):
        for batch in gluon.data.DataLoader(text, 32, shuffle=True):
            shards = [gluon.utils.split_and_load(field, [d2l.cpu()], even_split=False) for field in batch]
            with autograd.record():
                of_words, _, totals = d2l._get_batch_loss_bert(net, loss, words, *shards)
            totals[0].backward()
            trainer.step(1)
            losses.append(float(of_words[0]))
    assert losses[0] > 1.5
    assert numpy.mean(losses[-6:]) < 0.2


def test_anchors_get_their_labels_and_are_suppressed():
    anchors = d2l.multibox_prior(np.zeros((1, 3, 2, 2)), [0.5], [1])
    offsets, _, classes = d2l.multibox_target(anchors, np.array([[[1, 0.5, 0.0, 1.0, 0.5]]]))
    assert classes.tolist() == [[0, 2, 0, 0]]
    chances = np.array([[[0, 0, 1, 1], [0, 0, 0, 0], [0.6, 0.9, 0, 0]]])
    offsets[0, 0] = 10  # This moves the first anchor onto the second.
    found = d2l.multibox_detection(chances, offsets, anchors)[0]
    assert found[found[:, 0] >= 0].tolist() == [pytest.approx([1, 0.9, 0.5, 0, 1, 0.5], abs=1e-4)]
