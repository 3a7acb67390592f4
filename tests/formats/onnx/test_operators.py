"""Each case of the operator table in ONNX Runtime, at its own sizes and at others.

The expected values are the reference's, which `tests/ops` holds to MXNet's.
"""

import fnmatch
import re
from pathlib import Path

import numpy as np
import pytest

from gluonlike import nd
from gluonlike.core import effects
from gluonlike.core.dispatch import as_list
from gluonlike.core.operand import REGISTRY
from gluonlike.core.state import override
from gluonlike.errors import ExportError, MXNetError
from tests.formats.onnx.support import Function, exported
from tests.ops.harness import SMALL, assert_close, call, for_each
from tests.ops.test_sizes import resized, sizes_of

MANUAL = (Path(__file__).parents[3] / "docs" / "onnx.md").read_text("utf8")
EXCEPTIONS = re.findall(
    "`(.+?)`", MANUAL.partition("## Operators that are not exported")[2].partition("\n## ")[0]
)

LEFT_TO_THE_RUNTIME = {
    "Pooling([[[1,nan,3,2]]],pool_type=max,kernel=(2,))",
    "Pooling([[[-inf,-inf,3]]],pool_type=max,kernel=(2,),pad=(1,))",
}
"""The manual says that these may differ."""
LAYERS = {"Convolution", "Deconvolution", "Pooling", "BatchNorm", "LayerNorm", "FullyConnected", "Embedding"}
LAYERS |= {"RNN", "softmax", "Activation", "LeakyReLU", "batch_dot", "Concat", "UpSampling", "transpose"}
"""These must keep a size of their data dynamic."""


def is_listed(case, pattern):
    return fnmatch.fnmatchcase(re.sub("^_?(contrib_)?", "", REGISTRY[case.op].name), pattern)


def inputs_of(case):
    return [nd.array(array, dtype=array.dtype) for array in case.arrays()]


def reference(case):
    with override(use_kernels=False):
        return [result.asnumpy() for result in as_list(call(case, nd, *inputs_of(case)))]


def export(folder, case, given):
    """The first `given` arrays are inputs, and the others constants."""
    arrays = inputs_of(case)
    block = Function(lambda F, unused, *inputs: call(case, F, *inputs, *arrays[given:]))
    # The operators that only expansions use take their sizes on trust.
    dynamic = REGISTRY[case.op].in_mxnet and given == len(arrays)
    return exported(folder, block, nd.zeros(1), *arrays[:given], dynamic=dynamic)


def check(model, case, expected):
    results = model.run(nd.zeros(1), *inputs_of(case)[: len(model.inputs) - 1])
    for got, wanted in zip(results, expected, strict=True):
        if case.is_random or case.id in LEFT_TO_THE_RUNTIME:
            assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        else:
            assert_close(got, wanted, case.tolerance, case.id)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("operators")


@for_each(SMALL)
def test_a_case_matches_or_the_manual_lists_its_operator(folder, case):
    # These layers round their weights, which only an export with constant weights can do beforehand.
    given = 1 if case.op.startswith("_imported_int8") else len(case.inputs)
    try:
        model = export(folder, case, given)
    except ExportError as error:
        if "cannot be exported" not in str(error):
            raise
        assert any(is_listed(case, pattern) for pattern in EXCEPTIONS), f"docs/onnx.md lacks {case.op}"
        return
    check(model, case, reference(case))
    assert case.op not in LAYERS or None in model.shapes[1]

    axes = [
        pair
        for x, shape in zip(case.arrays(), model.shapes[1:], strict=False)
        for pair in zip(x.shape, shape, strict=True)
    ]
    dynamic = [size for size in sizes_of(case) if (size, None) in axes and (size, size) not in axes]
    for other in (resized(case, size, new) for size in dynamic for new in (size + 3, 1)):
        try:
            expected = reference(other)
        except (MXNetError, IndexError):
            continue
        try:
            check(model, other, expected)
        except ExportError as error:  # It may refuse a size, but only by a check of its own.
            assert "requires" in str(error)  # noqa: PT017


@pytest.mark.parametrize("pattern", EXCEPTIONS)
def test_the_manual_lists_no_operator_without_need(folder, pattern):
    with pytest.raises(ExportError, match="cannot be exported"):
        [export(folder, case, len(case.inputs)) for case in SMALL if is_listed(case, pattern)]


KEYS = [
    np.s_[1],
    np.s_[-1, ::-1],
    np.s_[:, 1:, None, ::2],
    np.s_[..., -2],
    np.s_[:, 2:1],
    np.s_[:, -100::-1],
    np.s_[::-2, 9::-1, :-100:-1],
]


def indexed(x, rows, columns):
    copy = x * 1
    copy[:, 1:3] = 7
    copy[rows, columns] = x[0, :3]
    advanced = x[rows], x[:, :, columns], x[rows, columns], x[rows, :, columns], x[:, rows, columns]
    return [*(x[key] for key in KEYS), *advanced, x[1, None, rows], x[..., rows, -1], copy]


def test_indexing_follows_numpy(tmp_path):
    rows, columns = np.array([1, -1, 1]), np.array([2, 0, 2])
    arrays = nd.zeros((3, 4, 5)), nd.array(rows, dtype="int32"), nd.array(columns)
    model = exported(tmp_path, Function(lambda F, *inputs: indexed(*inputs)), *arrays)
    assert model.shapes[0] == (None, None, None)
    for shape in (3, 4, 5), (2, 6, 4):
        x = np.arange(np.prod(shape), dtype="float32").reshape(shape)
        for got, wanted in zip(model.run(nd.array(x), *arrays[1:]), indexed(x, rows, columns), strict=True):
            np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize(
    ("function", "allowed", "refused"),
    [
        (lambda F, table, ids: F.Embedding(ids, table, input_dim=3, output_dim=2), [-1, 2], [-2, 3]),
        (lambda F, table, ids: F.take(table, ids, mode="raise"), [-3, 2], [-4, 3]),
        (lambda F, table, ids: F.pick(table[:1], ids), [-1, 1], [-2, 2]),
        (lambda F, table, ids: F.SequenceLast(table[:, :1], ids, use_sequence_length=True), [1, 3], [0, 4]),
    ],
)
def test_an_index_that_gluonlike_refuses_is_refused_there_too(tmp_path, function, allowed, refused):
    block, table = Function(function), nd.arange(6).reshape((3, 2))
    model = exported(tmp_path, block, table, nd.ones(1))
    for index in allowed:
        model.assert_matches(block, table, nd.array([index]))
    for index in refused:
        with pytest.raises(MXNetError):
            block(table, nd.array([index]))
        with pytest.raises(ExportError, match="out of data bounds"):
            model.run(table, nd.array([index]))


def test_random_operators_draw_from_their_distributions_at_each_call(tmp_path):
    def draw(F, x):
        return F.random.uniform(2, 4, x.shape), F.random.normal(1, 3, x.shape), F.Dropout(x, 0.25, "always")

    model = exported(tmp_path, Function(draw), nd.ones(3))
    (uniform, gaussian, dropped), (again, *_) = (model.run(nd.ones(40_000)) for _ in range(2))
    # Over six standard errors, since ONNX Runtime's draws have no seed.
    assert [uniform.min(), uniform.mean(), uniform.max()] == pytest.approx([2, 3, 4], abs=0.03)
    assert [gaussian.mean(), gaussian.std()] == pytest.approx([1, 3], abs=0.1)
    assert [(dropped == 0).mean(), dropped.max()] == pytest.approx([0.25, 4 / 3], abs=0.02)
    assert (uniform != again).any()


def test_one_error_lists_every_operator_that_cannot_be_exported(tmp_path):
    block = Function(lambda F, x: F.gammaln(F.relu(F.linalg.inverse(x, name="undo")), name="last"))
    with pytest.raises(ExportError, match=r"_linalg_inverse \(at '.*undo'\), gammaln \(at '.*last'\)\."):
        block.export_onnx(tmp_path / "model.onnx", nd.ones((2, 2)))
    assert not list(tmp_path.iterdir())


def test_any_operator_is_exported_if_it_depends_on_weights_alone(tmp_path):
    matrix = nd.array([[2, 0], [0, 4]])
    model = exported(tmp_path, Function(lambda F, x: F.dot(x, F.linalg.inverse(matrix))), nd.ones((1, 2)))
    assert model.run(nd.array([[1, 1]]))[0].tolist() == [[0.5, 0.25]]


def test_code_that_computes_with_a_random_key_gets_63_random_bits(tmp_path):
    model = exported(tmp_path, Function(lambda F, x: effects.draw_seed(x, count=4000)), nd.ones(1))
    (keys,) = model.run(nd.ones(1))
    assert keys.min() >= 0
    assert [(keys >> bit & 1).mean() for bit in range(63)] == pytest.approx([0.5] * 63, abs=0.06)
