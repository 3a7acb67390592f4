"""A recurrent word language model, with the code that trains, saves and samples it."""

from gluonlike.errors import DivergenceError
from gluonlike.model_zoo.language_model.evaluation import perplexity
from gluonlike.model_zoo.language_model.model import WordLanguageModel
from gluonlike.model_zoo.language_model.reference_text import python_reference_splits
from gluonlike.model_zoo.language_model.run import BatchReport, EpochReport, TrainingRun
from gluonlike.model_zoo.language_model.sampling import generate
from gluonlike.model_zoo.language_model.saved import SavedModel
from gluonlike.model_zoo.language_model.settings import CELLS, Architecture, Recipe

__all__ = [
    "CELLS",
    "Architecture",
    "BatchReport",
    "DivergenceError",
    "EpochReport",
    "Recipe",
    "SavedModel",
    "TrainingRun",
    "WordLanguageModel",
    "generate",
    "perplexity",
    "python_reference_splits",
]
