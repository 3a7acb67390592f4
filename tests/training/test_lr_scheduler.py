import pytest

from gluonlike import Trainer
from gluonlike.errors import ArgumentError
from gluonlike.training.lr_scheduler import (
    CosineScheduler,
    FactorScheduler,
    MultiFactorScheduler,
    PolyScheduler,
)
from gluonlike.training.optimizer import SGD, Adam

SCHEDULES = [(FactorScheduler, 5), (MultiFactorScheduler, [5]), (PolyScheduler, 9), (CosineScheduler, 9)]


@pytest.mark.parametrize(("kind", "length"), SCHEDULES)
def test_an_explicit_learning_rate_is_what_the_warmup_reaches(kind, length):
    schedule = SGD(learning_rate=0.5, lr_scheduler=kind(length, warmup_steps=2)).lr_scheduler
    assert [schedule(update) for update in range(3)] == [0, 0.25, 0.5]


@pytest.mark.parametrize(("kind", "length"), SCHEDULES)
def test_a_default_learning_rate_yields_to_a_chosen_base_lr(kind, length):
    assert Adam(lr_scheduler=kind(length, base_lr=3)).learning_rate == 3
    assert Adam(lr_scheduler=kind(length)).learning_rate == 0.001


def test_a_schedule_can_be_read_in_any_order():
    schedule = FactorScheduler(2, 0.5, base_lr=1)
    assert [schedule(update) for update in (7, 3, 2)] == [0.125, 0.5, 1]


def test_a_scheduled_rate_cannot_be_set():
    trainer = Trainer([], "sgd", {"lr_scheduler": lambda update: 0.25})
    with pytest.raises(UserWarning, match="lr_scheduler"):
        trainer.set_learning_rate(1)
    assert trainer.learning_rate == 0.25


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: FactorScheduler(0), "step"),
        (lambda: FactorScheduler(1, 2), "factor"),
        (lambda: MultiFactorScheduler([5, 5]), "increase"),
        (lambda: CosineScheduler(5, warmup_steps=5), "max_update"),
        (lambda: PolyScheduler(5, warmup_mode="cubic"), "cubic"),
    ],
)
def test_impossible_schedules_are_refused(make, message):
    with pytest.raises(ArgumentError, match=message):
        make()
