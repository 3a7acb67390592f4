"""A batch of sequences, held as one array or as a list with an array per step."""

from typing import Any, Self

from gluonlike import nd, sym
from gluonlike.core.state import state
from gluonlike.core.trace import Symbolic
from gluonlike.errors import ArgumentError, ShapeError
from gluonlike.rnn.states import peek_shape


class Steps:
    """Converts between the two forms on demand. `layout` names the axes of the one array."""

    merged_name: str | None = None
    """The name for the graph node that joins a list into one array."""

    def __init__(self, data: Any, length: int, layout: str) -> None:
        if layout.count("T") != 1 or layout.replace("T", "")[:1] != "N":
            raise ArgumentError(f"expects a layout such as 'NTC' or 'TNC', but got {layout!r}.")
        if length < 1:
            raise ArgumentError(f"expects a length of at least 1, but got {length}.")
        self.data, self.length, self.layout = data, length, layout
        self.is_merged = not isinstance(data, list | tuple)
        self.time_axis = layout.index("T")
        self._check_length()
        self.sample = data if self.is_merged else data[0]
        """An array that has the batch on `batch_axis`."""
        self.batch_axis = layout.index("N") if self.is_merged else 0
        self.F: Any = sym if state.trace is not None or isinstance(self.sample, Symbolic) else nd

    def holding(self, data: Any) -> Self:
        """Other data of the same length and layout."""
        return type(self)(data, self.length, self.layout)

    def listed(self) -> list[Any]:
        if not self.is_merged:
            return list(self.data)
        parts = self.F.split(self.data, num_outputs=self.length, axis=self.time_axis, squeeze_axis=True)
        return [parts] if self.length == 1 else list(parts)

    def merged(self) -> Any:
        if self.is_merged:
            return self.data
        return self.F.stack(*self.data, axis=self.time_axis, name=self.merged_name)

    def in_form(self, merge: bool | None) -> Any:
        """One array, a list, or for None whichever is at hand."""
        return self.merged() if (self.is_merged if merge is None else merge) else self.listed()

    def masked(self, valid_length: Any) -> Self:
        """With zeros beyond the end of each sequence."""
        if valid_length is None:
            return self
        return self.holding(
            self.F.SequenceMask(self.merged(), valid_length, use_sequence_length=True, axis=self.time_axis)
        )

    def backwards(self, valid_length: Any) -> Self:
        """With each sequence reversed, and its padding left at the end."""
        if valid_length is None:
            return self.holding(self.listed()[::-1])
        # MXNet, which may get this graph by export, reverses only along the first axis.
        stacked = self.F.stack(*self.listed(), axis=0)
        turned = self.F.SequenceReverse(stacked, valid_length, use_sequence_length=True)
        return self.holding(Steps(turned, self.length, "TNC").listed())

    def _check_length(self) -> None:
        if not self.is_merged:
            if len(self.data) != self.length:
                raise ShapeError(f"expects {self.length} steps, but got a list of {len(self.data)}.")
        elif (shape := peek_shape(self.data)) and shape[self.time_axis :][:1] != (self.length,):
            raise ShapeError(
                f"expects {self.length} steps in layout {self.layout}, but got shape {shape}. "
                "Check the length and the layout."
            )
