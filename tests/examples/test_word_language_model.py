import random
import re

from tests.data.conftest import loopback_only as loopback_only
from tests.examples.conftest import figure


def test_the_model_nears_the_entropy_of_a_small_grammar(run_example, tmp_path):
    choose = random.Random(0).choice
    for name in "train.txt", "valid.txt":
        sentences = (choose(["cats chase the mice", "cows eat the grass"]) for _ in range(1500))
        (tmp_path / name).write_text("\n".join(sentences))
    sizes = "--hidden-size", 32, "--batch-size", 8, "--steps", 10
    *_, last, sample = run_example(
        "word_language_model.py", tmp_path, *sizes, "--epochs", 4, "--learning-rate", 5
    )
    # One choice of two in five tokens gives 2 ** 0.2 = 1.149. Forgetting the subject would give 1.32.
    assert 1.13 < figure(last, "validation perplexity") < 1.2
    assert len(re.findall("cats chase the mice|cows eat the grass", sample)) >= 8
