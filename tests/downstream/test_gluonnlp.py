"""One model of each GluonNLP family, with random weights, and GluonNLP's own batches and losses."""

from functools import partial

import gluonnlp as nlp
import mxnet as mx
import numpy as np
import pytest
from gluonnlp.model.transformer import get_transformer_encoder_decoder
from gluonnlp.model.translation import NMTModel
from mxnet import gluon, nd

from tests.downstream.life_cycle import (
    Task,
    assert_close,
    check_life_cycle,
    integers,
    normal,
    numbers,
    recorded,
    seed,
    train,
)

TEXT = "the quick brown fox jumps over a lazy dog and then the dog sleeps while a fox runs away"
WORDS = TEXT.split()
VOCAB = nlp.Vocab(nlp.data.count_tokens(WORDS))
SIZE = len(VOCAB)
cross_entropy = gluon.loss.SoftmaxCrossEntropyLoss()


def initialized(net):
    net.initialize(mx.init.Xavier())
    return net


def text_batch():
    """Words and the next words, as (time, batch)."""
    return nlp.data.batchify.CorpusBPTTBatchify(VOCAB, 5, 3)(gluon.data.SimpleDataset(WORDS))[0]


def language_model(build):
    net, (words, following) = initialized(build()), text_batch()
    state = net.begin_state(batch_size=3, func=nd.zeros)
    small, steady = nlp.loss.ActivationRegularizationLoss(2), nlp.loss.TemporalActivationRegularizationLoss(1)

    def compute_loss():
        scores, _, raw, dropped = net(words, state)
        return cross_entropy(scores, following).mean() + steady(*raw) + (small(*dropped) if dropped else 0)

    return Task(net, [words, state], recorded(compute_loss))


def big_rnn(sparse=False):
    net = initialized(nlp.model.train.BigRNN(SIZE, 8, 12, 2, 8, 4, 0.1, 0.1, sparse, sparse))
    (words, following), state = text_batch(), net.begin_state(batch_size=3, func=nd.zeros)
    candidates = nd.contrib.rand_zipfian(following.reshape(-1), 4, SIZE)
    classes, true_counts, counts = (each.astype("float32") for each in candidates)
    inputs = [words, following, state, (classes, counts, true_counts)]

    def compute_loss():
        scores, _, labels = net(*inputs)
        return cross_entropy(scores.reshape(-3, -1), labels.reshape(-1))

    return Task(net, inputs, recorded(compute_loss))


def elmo():
    net = initialized(
        nlp.model.ELMoBiLM("lstmpc", 8, [[1, 4], [2, 8]], 4, 262, 1, "relu", 10, 8, 12, 8, 2, 3, 3)
    )
    letters = nlp.vocab.ELMoCharVocab()
    characters = nd.array([letters[WORDS[:4]], letters[WORDS[4:8]]])[:, :, :10]
    mask, target = nd.array([[1, 1, 1, 1], [1, 1, 0, 0]]), normal(2, 4, 16)

    def inputs():  # An eager call writes the new states into the lists that it is given.
        return [characters, net.begin_state(nd.zeros, batch_size=2), mask]

    return Task(net, inputs(), recorded(lambda: gluon.loss.L2Loss()(net(*inputs())[0][-1], target)))


def bert_encoder():
    return nlp.model.BERTEncoder(
        num_layers=2, units=16, hidden_size=24, max_length=12, num_heads=2, dropout=0.1
    )


def sentences():
    """Words, their segments and the lengths."""
    return [integers(SIZE, 3, 7), integers(2, 3, 7), nd.array([7, 4, 6])]


def bert():
    net = initialized(nlp.model.BERTModel(bert_encoder(), SIZE, 2, 16, 16))
    inputs, hidden, is_next = [*sentences(), integers(4, 3, 2)], integers(SIZE, 3, 2), integers(2, 3)

    def compute_loss():
        _, _, next_scores, word_scores = net(*inputs)
        return cross_entropy(next_scores, is_next) + cross_entropy(word_scores, hidden)

    return Task(net, inputs, recorded(compute_loss))


def bert_classifier():
    base = nlp.model.BERTModel(bert_encoder(), SIZE, 2, 16, 16, use_decoder=False, use_classifier=False)
    net, inputs, labels = initialized(nlp.model.BERTClassifier(base, 3, 0.1)), sentences(), integers(3, 3)
    return Task(net, inputs, recorded(lambda: cross_entropy(net(*inputs), labels)))


def roberta():
    net = initialized(nlp.model.RoBERTaModel(bert_encoder(), SIZE, 16, 16))
    inputs, hidden = [*sentences()[::2], integers(4, 3, 2)], integers(SIZE, 3, 2)
    return Task(net, inputs, recorded(lambda: cross_entropy(net(*inputs)[1], hidden)))


def transformer():
    parts = get_transformer_encoder_decoder(2, 2, units=16, hidden_size=24, dropout=0.1)
    net = initialized(NMTModel(VOCAB, VOCAB, *parts, embed_size=16, share_embed=True, tie_weights=True))
    source, target, lengths = integers(SIZE, 3, 7), integers(SIZE, 3, 6), nd.array([5, 3, 4])
    inputs = [source, target[:, :-1], nd.array([7, 4, 6]), lengths]
    smooth, loss = nlp.loss.LabelSmoothing(units=SIZE), nlp.loss.MaskedSoftmaxCELoss(sparse_label=False)
    loss.hybridize()
    return Task(net, inputs, recorded(lambda: loss(net(*inputs)[0], smooth(target[:, 1:]), lengths)))


def regression(net, *inputs):
    def compute_loss():
        result = net(*inputs)
        return nd.square((result[0] if isinstance(result, list | tuple) else result) - 1)

    return Task(initialized(net), list(inputs), recorded(compute_loss))


def attention(cell):
    mask = nd.array(np.tri(3, 4)[None].repeat(2, 0))
    return regression(cell, normal(2, 3, 8), normal(2, 4, 8), normal(2, 4, 8), mask)


def noise_contrastive():
    net, labels = nlp.model.NCEDense(SIZE, 4, 8, sparse_grad=False), integers(SIZE, 3)
    return regression(net, normal(3, 8), [integers(SIZE, 4), nd.ones(4), nd.ones(3)], labels)


def word_vectors(build):
    net = build(VOCAB.token_to_idx)
    rows = np.random.uniform(size=(4, net.weight.shape[0])) < 0.3
    return regression(net, nd.array(rows).tostype("csr"))


def fasttext(indices):
    hashes = nlp.vocab.create_subword_function("NGramHashes", ngrams=[3], num_subwords=20)
    return nlp.model.train.FasttextEmbeddingModel(indices, hashes, 8, mx.init.Uniform())


TASKS = {
    "standard_lstm": partial(
        language_model, lambda: nlp.model.train.StandardRNN("lstm", SIZE, 8, 8, 2, 0.2, True)
    ),
    "standard_gru": partial(language_model, lambda: nlp.model.train.StandardRNN("gru", SIZE, 8, 12, 1, 0)),
    "awd_lstm": partial(language_model, lambda: nlp.model.train.AWDRNN("lstm", SIZE, 8, 12)),
    "big_rnn": big_rnn,
    "elmo": elmo,
    "bert": bert,
    "bert_classifier": bert_classifier,
    "roberta": roberta,
    "transformer": transformer,
    "mlp_attention": lambda: attention(nlp.model.MLPAttentionCell(8, normalized=True)),
    "luong_attention": lambda: attention(nlp.model.DotProductAttentionCell(8, luong_style=True)),
    "character_cnn": lambda: regression(nlp.model.ConvolutionalEncoder(4, (3, 5), (1, 2)), normal(6, 2, 4)),
    "noise_contrastive": noise_contrastive,
    "word2vec": partial(
        word_vectors, lambda ids: nlp.model.train.CSREmbeddingModel(ids, 8, mx.init.Uniform())
    ),
    "fasttext": partial(word_vectors, fasttext),
}
PLAIN_BLOCKS = {"big_rnn", "transformer"}
"""Only their parts are hybrid, so they have no `export`."""


@pytest.mark.parametrize("family", TASKS)
def test_life_cycle(family):
    check_life_cycle(TASKS[family], exports=family not in PLAIN_BLOCKS, draws_alike=family != "awd_lstm")


def test_weight_drop_draws_a_new_mask_at_each_hybridized_step():
    seed()
    task, dropped = TASKS["awd_lstm"](), []
    task.net.hybridize()
    for _ in range(2):
        task.backpropagate()
        dropped.append(task.net.encoder[0].l0_h2h_weight.grad().asnumpy() == 0)
    assert 0.4 < dropped[0].mean() < 0.6
    assert 0.4 < (dropped[0] == dropped[1]).mean() < 0.6


def test_a_big_rnn_trains_with_sparse_weights_and_predicts_with_dense_ones():
    results = []
    for sparse in (False, True):
        seed()
        task = big_rnn(sparse)
        task.net.hybridize()
        losses = train(task)
        task.net.save_parameters("big.params")
        net = nlp.model.BigRNN(SIZE, 8, 12, 2, 8, 0.1, 0.1)
        net.load_parameters("big.params")
        net.hybridize()
        results.append([np.array(losses), *numbers(net(task.inputs[0], task.inputs[2]))])
    assert_close(*results, 1e-4)


def test_the_neural_cache_gives_probabilities():
    seed()
    cell = initialized(
        nlp.model.train.CacheCell(nlp.model.StandardRNN("lstm", SIZE, 8, 8, 1, 0, False), SIZE, 2, 0.6, 0.2)
    )
    words, following = (each[:, :1] for each in text_batch())
    eager = numbers(cell(words, following, None, None))
    cell.lm_model.hybridize()
    assert_close(numbers(cell(words, following, None, None)), eager, 1e-4)
    assert ((eager[0] > 0) & (eager[0] < 1)).all()


class Bigrams(gluon.HybridBlock):
    """A decoder whose next word depends on the last alone, so that NumPy can score any sentence."""

    def __init__(self):
        super().__init__()
        self.table = gluon.nn.Embedding(SIZE, SIZE, weight_initializer=mx.init.Normal(2))
        self.initialize()

    def hybrid_forward(self, F, words, states):
        return self.table(words), [states[0] + 1]

    def log_probabilities(self):
        table = self.table.weight.data().asnumpy()
        return table - np.log(np.exp(table).sum(axis=1, keepdims=True))


EOS = VOCAB[VOCAB.eos_token]
UNPENALIZED = {"eos_id": EOS, "max_length": 5}


def beam_search(decoder):
    return nlp.model.BeamSearchSampler(
        3, decoder, scorer=nlp.model.BeamSearchScorer(0, 0, False), **UNPENALIZED
    )


def hybrid_beam_search(decoder):
    scorer = nlp.model.BeamSearchScorer(0, 0, False)
    sampler = nlp.model.HybridBeamSearchSampler(2, 3, decoder, scorer=scorer, vocab_size=SIZE, **UNPENALIZED)
    sampler.hybridize()
    return sampler


def sampling(decoder):
    return nlp.model.SequenceSampler(3, decoder, **UNPENALIZED)


@pytest.mark.parametrize("make_sampler", [beam_search, hybrid_beam_search, sampling])
def test_a_sampled_sentence_has_the_score_of_its_words(make_sampler):
    seed()
    decoder = Bigrams()
    decoder.hybridize()
    samples, scores, lengths = numbers(make_sampler(decoder)(nd.array([4, 5]), [nd.zeros((2, 1))]))
    assert samples.shape[:2] == (2, 3)
    for place in np.ndindex(2, 3):
        words = samples[place][: min(lengths[place], 6)]  # An end that the limit forces has no score.
        expected = decoder.log_probabilities()[words[:-1], words[1:]].sum()
        np.testing.assert_allclose(scores[place], expected, rtol=1e-4)


def test_the_transformer_translates_alike_when_hybridized():
    seed()
    net, (source, _, lengths, _), _ = transformer()
    results = []

    def decode(words, states):
        scores, states, _ = net.decode_step(words, states)
        return nd.log_softmax(scores), states

    for hybridized in (False, True):
        net.hybridize(hybridized)
        states = net.decoder.init_state_from_encoder(net.encode(source, valid_length=lengths)[0], lengths)
        sampler = nlp.model.BeamSearchSampler(2, decode, EOS, max_length=6)
        results.append(numbers(sampler(nd.full(3, VOCAB[VOCAB.bos_token]), states)))
    assert_close(*results, 1e-4)


def test_word_vectors_load_save_and_answer_analogies(tmp_path):
    (tmp_path / "words.txt").write_text("man 1 0 0\nwoman 1 1 0\nking 1 0 1\nqueen 1 1 1\npear -1 0 0\n")
    nlp.embedding.TokenEmbedding.from_file("words.txt").serialize("words.npz")
    vectors = nlp.embedding.TokenEmbedding.deserialize("words.npz")
    analogy = nlp.embedding.evaluation.WordEmbeddingAnalogy(vectors.idx_to_vec, "ThreeCosAdd")
    similarity = nlp.embedding.evaluation.WordEmbeddingSimilarity(vectors.idx_to_vec)
    for block in (analogy, similarity):
        block.initialize()
        block.hybridize()
    man, woman, king = (nd.array([vectors.token_to_idx[word]]) for word in ("man", "woman", "king"))
    assert vectors.idx_to_token[int(analogy(man, woman, king).asscalar())] == "queen"
    assert similarity(woman, king).asscalar() == pytest.approx(0.5)
