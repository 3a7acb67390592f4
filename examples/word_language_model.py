"""Train an LSTM to predict the next word of a text, and let it write."""

import argparse
import math

import gluonlike as mx
from gluonlike import autograd, gluon, nd
from gluonlike.data.text import BPTTBatches, LanguageModelDataset, Vocabulary, open_splits
from gluonlike.gluon import nn, rnn

State = list[nd.NDArray]


class WordModel(nn.HybridBlock):
    """From words (steps, batch) to scores for each next word (steps, batch, vocabulary)."""

    def __init__(self, vocabulary_size: int, hidden_size: int) -> None:
        super().__init__()
        with self.name_scope():
            self.embedding = nn.Embedding(vocabulary_size, hidden_size)
            self.dropout = nn.Dropout(0.2)
            self.lstm = rnn.LSTM(hidden_size, num_layers=2, dropout=0.2)
            self.decoder = nn.Dense(vocabulary_size, flatten=False)

    def forward(self, words: nd.NDArray, state: State) -> tuple[nd.NDArray, State]:
        outputs, state = self.lstm(self.dropout(self.embedding(words)), state)
        return self.decoder(self.dropout(outputs)), state


cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()


def train_epoch(model: WordModel, batches: BPTTBatches, trainer: gluon.Trainer, ctx: mx.Context) -> float:
    state = model.lstm.begin_state(batches.batch_size, ctx=ctx)
    total = 0.0
    for words, targets in batches:
        state = [part.detach() for part in state]  # The state carries over, but gradients stop here.
        with autograd.record():
            scores, state = model(words.as_in_context(ctx), state)
            loss = cross_entropy(scores, targets.as_in_context(ctx)).mean()
        loss.backward()
        gluon.utils.clip_global_norm([each.grad() for each in model.collect_params().values()], 0.25)
        trainer.step(1)  # The loss is a mean already.
        total += loss.asscalar() * targets.size
    return math.exp(total / batches.num_tokens)


def perplexity(model: WordModel, batches: BPTTBatches, ctx: mx.Context) -> float:
    state = model.lstm.begin_state(batches.batch_size, ctx=ctx)
    total = 0.0
    for words, targets in batches:
        scores, state = model(words.as_in_context(ctx), state)
        total += cross_entropy(scores, targets.as_in_context(ctx)).mean().asscalar() * targets.size
    return math.exp(total / batches.num_tokens)


def write(model: WordModel, vocabulary: Vocabulary, count: int, ctx: mx.Context) -> str:
    state = model.lstm.begin_state(1, ctx=ctx)
    indices = vocabulary.to_indices(["<eos>"])
    for _ in range(count):
        scores, state = model(nd.array([indices[-1:]], ctx, "int32"), state)
        indices.append(int(nd.random.multinomial(scores[0, 0].softmax())))
    return " ".join(vocabulary.to_tokens(indices[1:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="a file, a folder with train and valid files, ptb or wikitext-2")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--hidden-size", type=int, default=200)
    parser.add_argument("--batch-size", type=int, default=20)
    parser.add_argument("--steps", type=int, default=35, help="of backpropagation through time")
    parser.add_argument("--learning-rate", type=float, default=20)
    parser.add_argument("--gpu", action="store_true")
    args = parser.parse_args()
    ctx = mx.gpu() if args.gpu else mx.cpu()
    mx.random.seed(0)

    splits = open_splits(args.text)
    train = LanguageModelDataset(splits.train)
    valid = LanguageModelDataset(splits.valid, train.vocabulary)
    train_batches = train.bptt_batchify(args.steps, args.batch_size)
    valid_batches = valid.bptt_batchify(args.steps, args.batch_size)

    model = WordModel(len(train.vocabulary), args.hidden_size)
    model.initialize(mx.init.Uniform(0.1), ctx)
    model.hybridize()
    trainer = gluon.Trainer(model.collect_params(), "sgd", {"learning_rate": args.learning_rate})

    best = math.inf
    for epoch in range(1, args.epochs + 1):
        seen = train_epoch(model, train_batches, trainer, ctx)
        unseen = perplexity(model, valid_batches, ctx)
        print(f"epoch {epoch}: train perplexity {seen:.2f}, validation perplexity {unseen:.2f}")
        if unseen >= best:
            trainer.set_learning_rate(trainer.learning_rate / 4)
        best = min(best, unseen)

    print(write(model, train.vocabulary, 50, ctx))


if __name__ == "__main__":
    main()
