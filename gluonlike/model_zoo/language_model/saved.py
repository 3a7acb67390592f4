"""A language model as one self-contained file."""

import dataclasses
import os
from dataclasses import dataclass
from typing import Any, Self

from gluonlike.core.context import Context
from gluonlike.core.types import Array
from gluonlike.data.text import Vocabulary
from gluonlike.model_zoo.language_model.model import WordLanguageModel
from gluonlike.model_zoo.language_model.settings import Architecture
from gluonlike.support.files import StrPath
from gluonlike.training.archive import ArchiveFormat

_MODEL_FILE = ArchiveFormat("language model", version=1)


@dataclass(frozen=True)
class SavedModel:
    """All that it takes to use a model. `training`, if present, is what `TrainingRun.resume` needs."""

    architecture: Architecture
    vocabulary: Vocabulary
    weights: dict[str, Array]
    training: dict[str, Any] | None = None

    def build(self, ctx: Context | None = None) -> WordLanguageModel:
        """A hybridized model with these weights."""
        model = WordLanguageModel(len(self.vocabulary), self.architecture)
        load_weights(model, self.weights, ctx)
        model.hybridize()
        return model

    def save(self, path: StrPath) -> None:
        """Write the file. If that fails, the old one stays whole."""
        plain = {
            "architecture": dataclasses.asdict(self.architecture),
            "vocabulary": self.vocabulary.to_json(),
        }
        _MODEL_FILE.write(path, {**plain, "weights": self.weights, "training": self.training})

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file written by `save` or by `gluonlike train-lm`."""
        data = _MODEL_FILE.read(path)
        vocabulary = Vocabulary.from_json(data["vocabulary"], source=f"'{os.fspath(path)}'")
        return cls(Architecture(**data["architecture"]), vocabulary, data["weights"], data["training"])


def copy_weights(model: WordLanguageModel) -> dict[str, Array]:
    """The model's weights, by their names without its prefix."""
    parameters = model.collect_params()
    return {name.removeprefix(model.prefix): each.data().asnumpy() for name, each in parameters.items()}


def load_weights(model: WordLanguageModel, weights: dict[str, Array], ctx: Context | None) -> None:
    model.collect_params().load_dict(weights, ctx, restore_prefix=model.prefix)
