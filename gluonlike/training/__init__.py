"""What training needs beside a model: the trainer, optimizers, schedules and losses."""

from gluonlike.training.trainer import Trainer

__all__ = ["Trainer"]
