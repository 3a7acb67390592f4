import tracemalloc

import numpy as np
import pytest

from gluonlike.data.text import CorpusDataset, LanguageModelDataset
from gluonlike.errors import FormatError

# Each letter occurs once, so the vocabulary numbers them 1 to 13.
LETTERS = LanguageModelDataset(CorpusDataset.from_text("a b c d e f\ng h i j k l m", name="the letters"))


def test_batchify_cuts_the_stream_into_columns():
    assert LETTERS.batchify(4).asnumpy().tolist() == [[1, 4, 7, 10], [2, 5, 8, 11], [3, 6, 9, 12]]


@pytest.mark.parametrize(("last_batch", "count", "num_tokens"), [("keep", 3, 10), ("discard", 2, 8)])
def test_batches_continue_their_columns_with_targets_one_ahead(last_batch, count, num_tokens):
    expected = [
        ([[1, 7], [2, 8]], [[2, 8], [3, 9]]),
        ([[3, 9], [4, 10]], [[4, 10], [5, 11]]),
        ([[5, 11]], [[6, 12]]),
    ]
    batches = LETTERS.bptt_batchify(seq_len=2, batch_size=2, last_batch=last_batch)
    assert [(data.asnumpy().tolist(), target.asnumpy().tolist()) for data, target in batches] == expected[
        :count
    ]
    assert (len(batches), batches.num_tokens, batches[0][0].dtype) == (count, num_tokens, np.int32)


def test_other_text_is_encoded_with_the_training_vocabulary():
    valid = LanguageModelDataset(CorpusDataset.from_text("c new a new"), LETTERS.vocabulary)
    assert (valid[:].tolist(), valid.count_unknown()) == ([3, 0, 1, 0], 2)


@pytest.mark.parametrize(("arguments", "needed"), [((2, 7), 14), ((6, 2, "discard"), 14), ((1, 20), 40)])
def test_too_short_a_text_is_named_with_the_remedy(arguments, needed):
    with pytest.raises(FormatError, match=f"the letters.*13 of the {needed} tokens.*smaller batch"):
        LETTERS.bptt_batchify(*arguments)


@pytest.mark.parametrize("line_end", ["\n", " "], ids=["many lines", "one line"])
def test_a_token_takes_about_four_bytes(tmp_path, line_end):
    def peak_bytes(lines):
        (tmp_path / "big.txt").write_text((" ".join(f"word{n}" for n in range(50)) + line_end) * lines)
        tracemalloc.start()
        try:
            LanguageModelDataset(tmp_path / "big.txt").bptt_batchify(35, 20)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The difference cancels the buffers, whose size is fixed.
    assert (peak_bytes(10_000) - peak_bytes(2_000)) / (8_000 * 50) < 5
