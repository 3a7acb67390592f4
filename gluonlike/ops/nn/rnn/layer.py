"""One recurrent layer in one direction, over a whole sequence."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias

from gluonlike.core.op import Gradients, Op
from gluonlike.core.operand import Operand, operator_named
from gluonlike.core.types import ArrayType
from gluonlike.ops.math import unary
from gluonlike.ops.math.matrix import MatMul
from gluonlike.ops.nn.rnn import cells
from gluonlike.ops.primitives import Broadcast, Join, Narrow, divide_axis, filled, sum_to, view

Mode: TypeAlias = Literal["gru", "lstm", "rnn_relu", "rnn_tanh"]


def cell_for(mode: Mode, clip: Sequence[float] = (), clip_nan: bool = False) -> cells.Cell:
    if mode == "lstm":
        return cells.LSTM((clip[0], clip[1]) if clip else None, clip_nan)
    return cells.GRU() if mode == "gru" else cells.Elman(relu=mode == "rnn_relu")


class RNNLayerOptions(Op):
    mode: Mode
    reverse: bool = False
    projected: bool = False
    masked: bool = False
    """Whether there are lengths. Beyond its length a sequence keeps its state and puts out zeros."""
    clip: tuple[float, ...] = ()
    clip_nan: bool = False

    @property
    def cell(self) -> cells.Cell:
        return cell_for(self.mode, self.clip, self.clip_nan)

    def present(self, *names: str) -> tuple[str, ...]:
        """Those of `names` that these options call for."""
        has_memory = self.cell.has_memory
        optional = {
            **dict.fromkeys(["memory", "memories", "d_memory"], has_memory),
            **dict.fromkeys(["h2r_weight", "unprojected", "d_projected"], self.projected),
            "lengths": self.masked,
            "d_from_state": not self.cell.adds_products,
        }
        return tuple(name for name in names if optional.get(name, True))

    def input_names(self) -> tuple[str, ...]:
        return self.present(*self.inputs)

    def named(self, inputs: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(self.input_names(), inputs, strict=True))


class RNNLayer(RNNLayerOptions, name="_rnn_layer", in_mxnet=False):
    """From `data` of (time, batch, features): the outputs, and the last `hidden` and `memory`.

    Its residuals are each step's `saved_gates`, the states before and after every step
    (`hiddens`, `memories`), and the outputs before their projection.
    """

    inputs = (
        "data",
        "i2h_weight",
        "h2h_weight",
        "i2h_bias",
        "h2h_bias",
        "h2r_weight",
        "hidden",
        "memory",
        "lengths",
    )
    saves = ("out",)

    @property
    def hidden_outputs(self) -> int:  # type: ignore[override]
        return len(self.result_names()) - len(self.output_names())

    def output_names(self) -> tuple[str, ...]:
        return self.present("output", "hidden", "memory")

    def result_names(self) -> tuple[str, ...]:
        return self.output_names() + self.present("saved_gates", "hiddens", "memories", "unprojected")

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        given = self.named(inputs)
        steps, batch, _ = given["data"].shape
        units, width = given["i2h_bias"].size // self.cell.gates, given["hidden"].shape[1]
        shapes = {
            "output": (steps, batch, width),
            "hidden": (batch, width),
            "memory": (batch, units),
            "saved_gates": (steps, batch, self.cell.saved_gates * units),
            "hiddens": (steps + 1, batch, width),
            "memories": (steps + 1, batch, units),
            "unprojected": (steps, batch, units),
        }
        return [given["data"].with_shape(*shapes[name]) for name in self.result_names()]

    def expand(self, *inputs: Operand) -> list[Any]:
        given = self.named(inputs)

        def affine(rows: Operand, name: str) -> Any:
            bias = [given[f"{name}_bias"]] if name != "h2r" else []
            return MatMul(transpose_b=True, has_bias=bool(bias))(rows, given[f"{name}_weight"], *bias)

        return self.unrolled(given, affine)

    def unrolled(self, given: Mapping[str, Any], affine: Callable[[Operand, str], Any]) -> list[Any]:
        """Step by step. `affine(rows, name)` applies the weights "i2h", "h2h" or "h2r"."""
        steps, batch, _ = given["data"].shape
        projections = affine(_as_matrix(given["data"]), "i2h")
        gate_widths = [projections.shape[1] // self.cell.gates] * self.cell.gates
        states = [given[name] for name in self.output_names()[1:]]
        outputs = [filled(states[0], 0, states[0].type.with_shape(0, states[0].shape[1]))] * max(steps, 1)
        for time in range(steps)[:: -1 if self.reverse else 1]:
            from_input = divide_axis(Narrow(0, time * batch, batch)(projections), 1, gate_widths)
            from_state = divide_axis(affine(states[0], "h2h"), 1, gate_widths)
            hidden, memory, _ = self.cell.step(OperandMath, from_input, from_state, states[0], states[-1])
            if self.projected:
                hidden = affine(hidden, "h2r")
            advanced = [hidden, memory][: len(states)]
            if self.masked:
                active = view(given["lengths"], (batch, 1)) >= time + 1
                advanced = [OperandMath.where(active, *pair) for pair in zip(advanced, states, strict=True)]
                hidden = OperandMath.where(active, hidden, 0)
            outputs[time], states = hidden, advanced
        return [view(Join(0)(*outputs), (steps, *states[0].shape)), *states]

    def backward(self, grads: Sequence[Any], outs: Sequence[Operand], *inputs: Operand) -> Gradients:
        given = dict(zip(self.result_names(), outs, strict=True)) | self.named(inputs)
        for name, grad, out in zip(self.output_names(), grads, outs, strict=False):
            given[f"d_{name}"] = filled(given["saved_gates"], 0, out.type) if grad is None else grad
        back = RNNLayerGradient(**self.attributes)
        d = dict(zip(back.output_names(), back(*(given[name] for name in back.input_names())), strict=True))
        from_input = _as_matrix(d["d_from_input"])
        from_state = _as_matrix(d["d_from_state"]) if "d_from_state" in d else from_input
        before = _as_matrix(Narrow(0, int(self.reverse), given["data"].shape[0])(given["hiddens"]))
        outer = MatMul(transpose_a=True)
        d_bias = sum_to(from_input, given["i2h_bias"].shape)
        rules = {
            "data": lambda: view(MatMul()(from_input, given["i2h_weight"]), given["data"].shape),
            "i2h_weight": lambda: outer(from_input, _as_matrix(given["data"])),
            "h2h_weight": lambda: outer(from_state, before),
            "i2h_bias": d_bias,
            "h2h_bias": d_bias if from_state is from_input else from_state,
            "h2r_weight": lambda: outer(_as_matrix(d["d_projected"]), _as_matrix(given["unprojected"])),
            "hidden": d["d_hidden"],
            "memory": d.get("d_memory"),
        }
        return [rules.get(name) for name in self.input_names()]


class RNNLayerGradient(RNNLayerOptions, name="_rnn_layer_gradient", in_mxnet=False):
    """The sequential part of a fused `RNNLayer`'s backward pass. The rest is large GEMMs."""

    inputs = (
        "d_output",
        "d_hidden",
        "d_memory",
        "h2h_weight",
        "h2r_weight",
        "saved_gates",
        "hiddens",
        "memories",
        "lengths",
    )

    def output_names(self) -> tuple[str, ...]:
        return self.present("d_from_input", "d_from_state", "d_projected", "d_hidden", "d_memory")

    def infer(self, *inputs: ArrayType) -> list[ArrayType]:
        given = self.named(inputs)
        gates = given["saved_gates"].with_shape(*given["saved_gates"].shape[:2], given["h2h_weight"].shape[0])
        types = given | {"d_from_input": gates, "d_from_state": gates, "d_projected": given["d_output"]}
        return [types[name] for name in self.output_names()]


class OperandMath:
    """The math namespace that runs a cell's formula as operators."""

    sigmoid, tanh = unary.sigmoid, unary.tanh

    @staticmethod
    def where(condition: Operand, *choices: Any) -> Any:
        like = next(choice for choice in choices if isinstance(choice, Operand))
        arrays = (choice if isinstance(choice, Operand) else filled(like, choice) for choice in choices)
        return operator_named("where")(Broadcast(like.shape)(condition), *arrays)


def _as_matrix(sequence: Operand) -> Any:
    steps, batch, features = sequence.shape
    return view(sequence, (steps * batch, features))
