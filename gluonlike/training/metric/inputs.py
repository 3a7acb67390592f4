"""Checking and converting what a metric's `update` receives."""

from typing import Any

import numpy as np

from gluonlike.core.types import Array
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.nd import NDArray


def check_label_shapes(labels: Any, preds: Any, wrap: bool = False, shape: bool = False) -> tuple[Any, Any]:
    """Return both, if they have the same length, or with `shape` the same shape.

    With `wrap`, a single array comes back in a list.
    """
    ours, theirs = (labels.shape, preds.shape) if shape else (len(labels), len(preds))
    if ours != theirs:
        measure = "shape" if shape else "length"
        raise ShapeError(f"The labels have {measure} {ours}, but the predictions have {measure} {theirs}.")
    return (listed(labels), listed(preds)) if wrap else (labels, preds)


def listed(arrays: Any) -> Any:
    return [arrays] if isinstance(arrays, NDArray | np.ndarray) else arrays


def on_host(array: Any) -> Array:
    return array.asnumpy() if isinstance(array, NDArray) else np.asarray(array)


def host_pairs(labels: Any, preds: Any) -> list[tuple[Array, Array]]:
    """Each output's label and prediction as NumPy arrays."""
    labels, preds = check_label_shapes(listed(labels), listed(preds))
    return [(on_host(label), on_host(pred)) for label, pred in zip(labels, preds, strict=True)]


def class_numbers(label: Array, pred: Array, axis: int | None) -> Array:
    """`label` as a vector of integers, one for each prediction. `pred` has scores along `axis`, if any."""
    if axis is not None and not (-pred.ndim <= axis < pred.ndim and pred.shape[axis]):
        raise ShapeError(
            f"Expected scores for the classes along axis {axis}, but got predictions of shape {pred.shape} "
            f"for labels of shape {label.shape}."
        )
    count = pred.size if axis is None else pred.size // pred.shape[axis]
    if label.size != count:
        raise ShapeError(
            f"Predictions of shape {pred.shape} need {count} labels, but got shape {label.shape}."
        )
    if not np.isfinite(label).all():
        raise ArgumentError(f"Expected class numbers, but got the label {label[~np.isfinite(label)][0]}.")
    return label.astype(np.int64).ravel()


def require_classes(true: Array, classes: int) -> None:
    if (outside := true[true >= classes]).size:
        raise ArgumentError(
            f"A metric got the label {outside[0]} for {classes} classes. Give it a score for each class, "
            "and the label -1 for a position to ignore."
        )


def true_and_predicted(label: Array, pred: Array, axis: int) -> tuple[Array, Array]:
    """Two vectors of classes. A `pred` in the shape of `label` holds classes already, and others scores.

    No score stands for a negative label, so those positions are left out.
    """
    if pred.shape == label.shape:
        return class_numbers(label, pred, None), pred.astype(np.int64).ravel()
    true = class_numbers(label, pred, axis)
    require_classes(true, pred.shape[axis])
    return true[true >= 0], pred.argmax(axis).ravel()[true >= 0]
