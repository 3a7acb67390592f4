import importlib
import operator
import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("module", "name", "home"),
    [
        ("gluon", "data.DataLoader", "data"),
        ("gluon", "contrib.data.IntervalSampler", "data"),
        ("gluon.data.dataset", "ArrayDataset", "data"),
        ("gluon.data.sampler", "Sampler", "data"),
        ("gluon.data.dataloader", "default_batchify_fn", "data"),
        ("gluon.contrib.data.sampler", "IntervalSampler", "data"),
        ("gluon.contrib.data.text", "WikiText2", "data.text"),
        ("contrib", "text.vocab.Vocabulary", "data.text"),
        ("contrib.text.utils", "count_tokens_from_str", "data.text"),
    ],
)
def test_mxnets_paths_lead_to_the_same_objects(module, name, home):
    found = operator.attrgetter(name)(importlib.import_module(f"gluonlike.{module}"))
    assert found is getattr(importlib.import_module(f"gluonlike.{home}"), name.rpartition(".")[2])


def test_importing_data_loads_no_download_library():
    code = "import sys, gluonlike.data; print({'requests', 'tqdm'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
