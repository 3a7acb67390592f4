"""What the operator table cannot say of the detection operators."""

import numpy as np
import pytest

from gluonlike import gluon, nd
from tests.ops.cases import detection
from tests.ops.harness import OneOperator, assert_close, for_each, run_hybridized, run_reference
from tests.ops.test_float_types import retyped

FIRST_OF_EACH = {case.op: case for case in reversed(detection.CASES) if case.is_recorded}.values()


@pytest.mark.parametrize(("dtype", "tolerance"), [("float16", 1e-2), ("float64", 2e-5)])
@for_each(FIRST_OF_EACH)
def test_results_and_gradients_keep_the_type(case, dtype, tolerance):
    actual, expected = run_hybridized(retyped(case, dtype)), run_reference(retyped(case, "float32"))
    for kind in "outputs", "gradients":
        for got, wanted in zip(actual[kind], expected[kind], strict=True):
            assert_close(got, wanted.astype(dtype), tolerance, kind)


def test_areas_beyond_the_range_of_float16_do_not_overflow():
    rows = nd.array([[0, 0.5, 0, 0, 800, 800], [0, 0.75, 0, 0, 800, 600]], dtype="float16")
    assert nd.contrib.box_iou(rows[:1, 2:], rows[1:, 2:]).asscalar() == 0.75
    assert nd.contrib.box_nms(rows).asnumpy()[:, 1].tolist() == [0.75, -1]


def test_decoding_undoes_encoding():
    anchors, boxes = (nd.array(detection.draw_corners(np.random.default_rng(n), (1, 3))) for n in (0, 1))
    stds = nd.array(list(detection.STDS.values()))
    offsets, _ = nd.contrib.box_encode(
        nd.ones((1, 3)), nd.array([[2, 0, 1]]), anchors, boxes, nd.zeros(4), stds
    )
    decoded = nd.contrib.box_decode(offsets, anchors, format="corner", **detection.STDS)
    np.testing.assert_allclose(decoded.asnumpy(), boxes.asnumpy()[:, [2, 0, 1]], atol=1e-6)


def test_a_match_beyond_the_boxes_is_an_error_unless_its_sample_is_unused():
    def encode(sample):
        boxes = nd.array([[[0, 0, 1, 1]]])
        return nd.contrib.box_encode(
            nd.array([[sample]]), nd.array([[3]]), boxes, boxes, nd.zeros(4), nd.ones(4)
        )

    assert not encode(0)[1].asnumpy().any()
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        encode(1)


@pytest.mark.parametrize(
    ("name", "kernels"),
    [
        ("_contrib_box_nms", ["rank_rows", "suppress", "pick_rows"]),
        ("_contrib_MultiBoxDetection", ["candidates", "rank_rows", "suppress", "mark_survivors"]),
        ("_contrib_MultiProposal", ["rank_rows", "suppress"]),
        ("ROIPooling", ["region_maxima"]),
        ("_contrib_ROIAlign", ["region_averages"]),
    ],
)
def test_plans_use_the_kernels(name, kernels):
    case = next(case for case in FIRST_OF_EACH if case.op == name)
    block = OneOperator(case)
    block.hybridize()
    block(nd.zeros(1), *map(nd.array, case.arrays()))
    assert [kernel for kernel in kernels if f"kernel {kernel}," not in block.explain()] == []


def test_the_coco_checkpoint_detects_what_it_does_in_mxnet(real_data):
    files = real_data / "ssd" / "ssd_mobilenet_v1_075_coco"
    network = gluon.SymbolBlock.imports(f"{files}-symbol.json", ["data"], f"{files}-0000.params")
    network.hybridize()
    with np.load(files.parent / "ref.npz") as reference:
        images, expected = reference["images"], reference["mxnet"]
    found = network(nd.array(images.transpose(0, 3, 1, 2))).asnumpy()
    np.testing.assert_allclose(found[:, : expected.shape[1]], expected, atol=1e-4)
