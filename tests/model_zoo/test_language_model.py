import dataclasses
import itertools
import math
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import log_softmax

import gluonlike as mx
from gluonlike.data.text import CorpusDataset, CorpusSplits, LanguageModelDataset, Vocabulary
from gluonlike.model_zoo import language_model as lm

SMALL = lm.Architecture(embedding_size=8, hidden_size=8)
RECIPE = lm.Recipe(epochs=4, learning_rate=2, steps=5, batch_size=3)
VOCABULARY = Vocabulary(Counter(a=3, b=2, c=1), reserved_tokens=["<eos>"])


def corpus(text):
    return CorpusDataset.from_text(text, flatten=True, eos="<eos>")


def splits(valid="a b c d e\n"):
    return CorpusSplits(corpus("a b c d e\n" * 40), corpus(valid * 5), None)


def unigram_model(*scores):
    """Gives these scores to <unk>, <eos>, a, b and c, whatever it has read."""
    model = lm.WordLanguageModel(len(scores), SMALL)
    model.initialize()
    model.decoder.weight.set_data(np.zeros((len(scores), 8)))
    model.decoder.bias.set_data(np.array(scores))
    model.hybridize()
    return model


def test_first_weights_have_the_recipes_ranges():
    mx.random.seed(0)
    model = lm.WordLanguageModel(50, lm.Architecture(embedding_size=16, hidden_size=25))
    model.initialize()
    for name, parameter in model.collect_params().items():
        bound = 0.2 if "recurrent" in name else 0.1 if "weight" in name else 0
        assert 0.9 * bound <= abs(parameter.data().asnumpy()).max() <= bound + 1e-7, name


@pytest.mark.parametrize(("cell", "tied"), list(zip(lm.CELLS, itertools.cycle([True, False]))))
def test_every_cell_learns_a_cycle_and_survives_saving(tmp_path, cell, tied):
    architecture = lm.Architecture(cell, 16, 16, layers=1, dropout=0, tied=tied)
    run = lm.TrainingRun(splits(), architecture, RECIPE)
    assert min(run.finish_epoch().valid_perplexity for _ in range(6)) < 1.2
    run.best().save(tmp_path / "model")
    saved = lm.SavedModel.load(tmp_path / "model")
    model = saved.build()
    assert (model.decoder.weight is model.embedding.weight) == tied
    assert lm.generate(model, saved.vocabulary, "a b", words=6, temperature=0) == "a b c d e\na b"


def test_perplexity_weighs_a_short_last_batch_by_its_tokens():
    scores = [0.0, 1.0, 4.0, -3.0, 2.0]
    text = LanguageModelDataset(corpus("a a a a a a b"), VOCABULARY)
    expected = math.exp(-log_softmax(scores)[text[1:]].mean())
    assert lm.perplexity(unigram_model(*scores), text, steps=5) == pytest.approx(expected, rel=1e-5)


def test_perplexity_carries_the_state_and_drops_nothing_out():
    run = lm.TrainingRun(splits(), SMALL, RECIPE)
    run.finish_epoch()
    whole, stepwise = (lm.perplexity(run.model, run.valid_text, steps, batch_size=1) for steps in (99, 1))
    assert stepwise == pytest.approx(whole, rel=1e-5)


def test_stalled_validation_divides_the_rate_and_keeps_the_best_weights():
    run = lm.TrainingRun(splits(valid="x y z\n"), SMALL, RECIPE)
    reports = [run.finish_epoch() for _ in range(4)]
    assert [report.learning_rate for report in reports] == [2, 2, 0.5, 0.125]
    best = lm.perplexity(run.best().build(), run.valid_text, RECIPE.steps, RECIPE.batch_size)
    assert best == pytest.approx(reports[0].valid_perplexity)
    assert best < reports[-1].valid_perplexity


@pytest.mark.parametrize(("epochs", "batches"), [(0, 0), (0, 7), (1, 0), (1, 16), (2, 3)])
def test_a_resumed_run_matches_an_unbroken_one(tmp_path, epochs, batches):
    text = splits(valid="x y z\n")
    run = lm.TrainingRun(text, SMALL, RECIPE)
    for _ in range(epochs):
        run.finish_epoch()
    list(itertools.islice(run.train_batches(), batches))
    run.checkpoint().save(tmp_path / "model")
    expected = [run.finish_epoch() for _ in range(2)]

    resumed = lm.TrainingRun.resume(lm.SavedModel.load(tmp_path / "model"), text, mx.cpu(1))
    assert [resumed.finish_epoch() for _ in range(2)] == expected
    for name, array in run.best().weights.items():
        assert_array_equal(resumed.best().weights[name], array)


def test_resuming_needs_the_same_text_and_a_training_state():
    run = lm.TrainingRun(splits(), SMALL, RECIPE)
    with pytest.raises(mx.MXNetError, match="same text"):
        lm.TrainingRun.resume(run.checkpoint(), splits(valid="a b c e d\n"))
    with pytest.raises(mx.MXNetError, match="without its training state"):
        lm.TrainingRun.resume(run.best(), splits())


def test_weights_that_are_not_finite_stop_training_and_saving():
    run = lm.TrainingRun(splits(), SMALL, RECIPE)
    run.model.decoder.bias.data()[0] = math.nan
    for action in run.finish_epoch, run.checkpoint:
        with pytest.raises(lm.DivergenceError, match="lower learning rate"):
            action()


@pytest.mark.parametrize(
    ("options", "shares"),
    [
        ({}, [4, 2, 1]),
        ({"temperature": 0.5}, [16, 4, 1]),
        ({"top_k": 2}, [2, 1, 0]),
        ({"temperature": 0}, [1, 0, 0]),
    ],
)
def test_words_are_drawn_by_their_probabilities_and_never_unknown(options, shares):
    mx.random.seed(0)
    model = unigram_model(9, -99, math.log(4), math.log(2), 0)
    counts = Counter(lm.generate(model, VOCABULARY, words=1000, **options).split())
    assert counts.total() == 1000
    assert [counts[word] / 1000 for word in "abc"] == pytest.approx(np.divide(shares, sum(shares)), abs=0.04)


def test_the_python_reference_is_prose_without_rules():
    counts = lm.python_reference_splits().train.count_tokens()
    assert counts["the"] > 1000
    assert not [token for token in counts if not token.strip("*-+")]


@pytest.mark.parametrize(
    ("settings", "change"),
    [
        (SMALL, {"cell": "elman"}),
        (SMALL, {"layers": 1.5}),
        (RECIPE, {"clip": math.nan}),
        (RECIPE, {"anneal": 0}),
    ],
)
def test_bad_settings_are_named(settings, change):
    with pytest.raises(mx.MXNetError, match=f"{next(iter(change))} must be"):
        dataclasses.replace(settings, **change)
