from dataclasses import replace

import numpy as np

from tests.ops.case import Input, between, case, fixed, indices, normal, positive, values


def draw_corners(random, shape, size=1):
    low = random.uniform(0, 0.5, (*shape, 2))
    return size * np.concatenate([low, low + random.uniform(0.2, 0.5, low.shape)], -1)


def corners(*shape):
    return Input(f"corners{normal(*shape).text}", lambda random: draw_corners(random, shape))


def scored(*shape, decimals=6):
    """Rows of a class from -1 to 2, a score and corners. Few decimals make scores tie."""

    def draw(random):
        ids, scores = random.randint(-1, 3, (*shape, 1)), random.uniform(-0.1, 1, (*shape, 1))
        return np.concatenate([ids, scores.round(decimals), draw_corners(random, shape)], -1)

    return Input(f"scored{normal(*shape).text}~{decimals}", draw)


def labels(*counts):
    """Each image's objects, then rows of -1."""

    def draw(random):
        shape = len(counts), max(counts) + 1
        rows = np.concatenate([random.randint(3, size=(*shape, 1)), draw_corners(random, shape)], -1)
        return np.where(np.arange(shape[1])[:, None] < np.reshape(counts, (-1, 1, 1)), rows, -1)

    return fixed(Input(f"labels{counts}", draw))


def regions(count, batch, size):
    """Some reach beyond an image of `size`, and some are smaller than a pixel."""

    def draw(random):
        low = random.uniform(-0.2, 0.9, (count, 2)) * size
        high = low + size * random.uniform(0.1, 1, (count, 2)) ** 2
        return np.concatenate([random.randint(batch, size=(count, 1)), low, high], 1)

    return fixed(Input(f"regions({count},{batch},{size})", draw))


# Kernels check no bounds, so these must not lead them astray, nor into a loop without end.
WILD = np.nan, np.inf, -np.inf, 3e38, -3e38, 1e5, -1e5, 0, 1, 5.5, 11


def wild(*shape):
    return fixed(Input(f"wild{normal(*shape).text}", lambda random: random.choice(WILD, shape)))


def wild_regions(count):
    def draw(random):
        return np.concatenate(
            [random.choice([0, 1, 1, -3e38, -7], (count, 1)), wild(count, 4).draw(random)], 1
        )

    return fixed(Input(f"wild_regions({count})", draw))


def nms(data, **options):
    return case("_contrib_box_nms", data, **options)


# The first two overlap by exactly a half. Then come an empty box, an inverted one and a score of zero.
EDGES = values(
    [0, 0.9, 0, 0, 2, 1], [0, 0.8, 0, 0, 1, 1], [0, 0.7, 1, 1, 1, 1], [0, 0.6, 2, 1, 0, 0], [0, 0, 5, 5, 6, 6]
)
# The second falls to the first, so it cannot take the third with it.
CHAIN = values([0.9, 0, 0, 4, 1], [0.8, 1, 0, 5, 1], [0.7, 2, 0, 6, 1])

SUPPRESSION = [
    nms(scored(20)),
    nms(scored(2, 3, 12), overlap_thresh=0.2, valid_thresh=0.3),
    nms(scored(2, 30), overlap_thresh=0.2, id_index=0).not_smooth(),
    nms(scored(2, 30), overlap_thresh=0.2, id_index=0, background_id=1, topk=9).not_smooth(),
    nms(scored(2, 30), overlap_thresh=0.2, id_index=0, force_suppress=True, topk=99).not_smooth(),
    nms(scored(2, 30), valid_thresh=-1, in_format="center", out_format="center"),
    nms(scored(2, 5), topk=0),
    nms(scored(2, 5), valid_thresh=2),
    nms(scored(2, 40, decimals=1), topk=17).not_smooth(),
    nms(fixed(scored(2, 12)), in_format="center", overlap_thresh=0.3),
    nms(fixed(scored(2, 12)), out_format="center"),
    nms(scored(2, 12).astype("float64")),
    nms(fixed(values(*([n, 0.5, 0, 0, 1, 1] for n in (0.2, 0.7, 1.5, -1.5, -1)))), id_index=0),
    nms(EDGES).not_smooth(),
    nms(CHAIN, score_index=0, coord_start=1),
    nms(values([np.nan, 0, 0, 1, 1], [np.inf, 0, 0, 1, 1]), score_index=0, coord_start=1).not_smooth(),
    case("_contrib_box_non_maximum_suppression", scored(8)),
    # MXNet converts no box whose first number is negative, and leaves the conversion out of the gradient.
    nms(values([0.5, -1, 2, 3, 4]), score_index=0, coord_start=1, out_format="center").expecting(
        outputs=[[[0.5, 1, 3, 4, 2]]], gradients=[[[1, -0.5, -0.5, 1.5, 1.5]]]
    ),
    nms(values([-1, 2, 4, 2, 0.5]), score_index=4, coord_start=0, in_format="center").expecting(
        outputs=[[[-3, 1, 1, 3, 0.5]]], gradients=[[[2, 2, 0, 0, 1]]]
    ),
    nms(fixed(scored(2, 0))).expecting(outputs=[np.zeros((2, 0, 6))]),
    nms(scored(3, 333, decimals=2), id_index=0, overlap_thresh=0.4).large(),
    nms(scored(2, 1001), topk=67, overlap_thresh=0.7).large(),
    nms(wild(2, 99, 6), valid_thresh=-1e6, overlap_thresh=0).large(),
    nms(normal(3, 4)).fails("ShapeError", "a score and four coordinates"),
    nms(normal(3, 5)).fails("ArgumentError", "in rows of 5, but got coord_start=2"),
    nms(scored(3), id_index=1).fails("ArgumentError", "separate fields"),
    nms(scored(3).astype("int32")).fails("DTypeError", "floating-point"),
]

SAMPLES = fixed(values([1, -1, 0, 1, 1], [0, 1, 1, 0.5, -1]))
ENCODED = indices(3, 2, 5), fixed(corners(2, 5)), fixed(corners(2, 3)), fixed(normal(4)), fixed(positive(4))
STDS = {"std0": 0.1, "std1": 0.2, "std2": 0.3, "std3": 0.4}

BOXES = [
    case("_contrib_box_iou", corners(5), corners(2, 3)).not_smooth(),
    case("_contrib_box_iou", fixed(corners(2, 2)), fixed(corners(3)), format="center"),
    case("_contrib_box_iou", *[fixed(values([0, 0, 0, 0], [2, 2, 0, 0], [0, 0, 1, 1], [1, 0, 2, 1]))] * 2),
    case("_contrib_box_iou", corners(5), normal(2, 5)).fails("ShapeError", "(..., boxes, 4)"),
    case("_contrib_box_encode", SAMPLES, *ENCODED),
    case("_contrib_box_encode", normal(2, 4), *ENCODED).fails("ShapeError", "matches of shape (2, 4)"),
    case("_contrib_box_decode", normal(2, 5, 4), corners(1, 5)).not_smooth(),
    case(
        "_contrib_box_decode", fixed(normal(2, 5, 4)), fixed(corners(1, 5)), clip=0.2, format="corner", **STDS
    ),
    case("_contrib_box_decode", normal(2, 5, 4), corners(1, 4)).fails(
        "ShapeError", "anchors of shape (1, 5, 4)"
    ),
    *(
        case("_contrib_bipartite_matching", scores, **options).not_smooth()
        for scores in [normal(2, 3, 6, 4), fixed(normal(3, 5)), indices(3, 2, 5, 5)]
        for options in [{"threshold": 0}, {"threshold": 1, "is_ascend": True}, {"threshold": -9, "topk": 1}]
    ),
    case("_contrib_bipartite_matching", normal(3), threshold=0).fails("ShapeError", "(..., rows, columns)"),
]

MAP = fixed(normal(2, 1, 3, 5))
ANCHORS, LOGITS = fixed(corners(1, 40)), fixed(normal(3, 4, 40))


def prior(**options):
    return case("_contrib_MultiBoxPrior", MAP, **options)


def target(objects, **options):
    return case("_contrib_MultiBoxTarget", ANCHORS, objects, LOGITS, **options)


def detection(batch=2, classes=4, anchors=30, **options):
    inputs = between(0, 1, batch, classes, anchors), normal(batch, anchors * 4), corners(1, anchors)
    return case("_contrib_MultiBoxDetection", *inputs, **options).not_smooth()


def detection_of_two(scores, **options):
    """Of two anchors that overlap by exactly a half."""
    inputs = values(scores), values([0] * 8), values([[0, 0, 1, 0.5], [0, 0, 0.5, 0.5]])
    return case("_contrib_MultiBoxDetection", *map(fixed, inputs), **options)


MULTIBOX = [
    prior(),
    prior(sizes=(0.2, 0.7), ratios=(2, 1, 0.5), clip=True),
    prior(sizes=(0.3,), ratios=(1, 3), steps=(0.1, 0.3), offsets=(0.25, 0.75)),
    prior(sizes=()).fails("ArgumentError", "sizes to be one or more positive numbers"),
    prior(steps=(0.1, -1)).fails("ArgumentError", "both steps"),
    target(labels(3, 1, 0)),
    target(labels(3, 1, 5), overlap_threshold=0.3, variances=(0.1, 0.2, 0.3, 0.4)),
    target(labels(3, 1, 5), overlap_threshold=0),
    target(labels(2, 1, 0), negative_mining_ratio=1.5, negative_mining_thresh=0.4, ignore_label=-7),
    # MXNet ignores the minimum, and fails if there are fewer negatives than it wants.
    *(
        case(
            "_contrib_MultiBoxTarget",
            fixed(values([[0, 0, 1, 1], [2, 2, 3, 3], [4, 4, 5, 5], [6, 6, 7, 7], [0, 0, 1, 0.4]])),
            fixed(values([[1, 0, 0, 1, 1]])),
            fixed(values([[0, 1, 3, 2, 0], [0, 0, 0, 0, 0]])),
            negative_mining_thresh=0.3,
            **options,
        ).expecting(outputs=[np.zeros((1, 20)), [[1] * 4 + [0] * 16], [classes]])
        for options, classes in [
            ({"negative_mining_ratio": 1, "minimum_negative_samples": 2}, [2, 0, -1, 0, -1]),
            ({"negative_mining_ratio": 9}, [2, 0, 0, 0, -1]),
        ]
    ),
    target(labels(1, 1)).fails("ShapeError", "cls_pred of shape (2, classes, 40)"),
    target(normal(3, 2, 4)).fails("ShapeError", "(batch, objects, 5 or more)"),
    detection(),
    detection(threshold=0.7, nms_threshold=0.2, nms_topk=8),
    detection(threshold=0.9, nms_topk=25, force_suppress=True, clip=False, variances=(0.1, 0.2, 0.3, 0.4)),
    detection(threshold=0.7, nms_threshold=-1, nms_topk=3),
    detection(threshold=2),
    detection(classes=1),
    detection_of_two([[0, 0], [0.25, 0.5]], threshold=0.25),
    # MXNet takes class 0 for the background, whatever it is told.
    detection_of_two([[0.5, 0.1], [0.9, 0.9], [0.2, 0.7]], background_id=1).expecting(
        outputs=[[[[1, 0.7, 0, 0, 0.5, 0.5], [0, 0.5, 0, 0, 1, 0.5]]]]
    ),
    detection(3, 7, 333, threshold=0.8, nms_topk=101).large(),
    detection(1, 3, 131, background_id=1, clip=False).large(),
    detection(background_id=4).fails("ArgumentError", "one of 4 classes"),
    detection(variances=(1, 1)).fails("ArgumentError", "variances to be 4 numbers"),
]


def proposal(name, *images, **options):
    """On maps of 5 by 6 with 6 anchors a pixel. Each image is its height, width and scale."""
    maps = between(0, 1, len(images), 12, 5, 6), between(-0.5, 0.5, len(images), 24, 5, 6)
    options = {
        "scales": (1, 2.5),
        "rpn_post_nms_top_n": 20,
        "rpn_min_size": 2,
        "output_score": True,
    } | options
    return case(f"_contrib_{name}", *map(fixed, (*maps, values(*images))), **options)


PROPOSALS = [
    proposal("Proposal", [80, 96, 1]),
    proposal("Proposal", [80, 96, 1], output_score=False, iou_loss=True, rpn_pre_nms_top_n=-1),
    proposal("Proposal", [60, 70, 2], rpn_min_size=8, rpn_pre_nms_top_n=12, threshold=0.3),
    proposal("Proposal", [50, 60, 1], feature_stride=10, ratios=(0.3, 1.5, 2)),
    proposal(
        "MultiProposal", [80, 96, 1], [64, 70, 1.5], rpn_min_size=8, rpn_pre_nms_top_n=30, threshold=0.2
    ),
    proposal("MultiProposal", [80, 96, 1], [70, 96, 1], iou_loss=True, output_score=False),
    proposal("Proposal", [80, 96, 1], [80, 96, 1]).fails("ShapeError", "Use MultiProposal"),
    proposal("Proposal", [80, 96, 1], scales=(1,)).fails("ShapeError", "(batch, 6, height, width)"),
]

IMAGES = normal(2, 3, 7, 9)
# Corners on halves, an inverted region, one far larger than the image, and one beside it.
ODD_REGIONS = fixed(
    values([0, 0.5, -1.5, 4.5, 2.5], [1, 6, 5, 2, 1], [1, -40, -30, 50, 45], [0, 20, 20, 30, 30])
)


def pool(name, data, rois, pooled_size=(2, 3), spatial_scale=1, **options):
    return case(name, data, rois, pooled_size=pooled_size, spatial_scale=spatial_scale, **options)


REGIONS = [
    pool("ROIPooling", wild(2, 19, 5, 6), regions(9, 2, 5)).large(),
    pool("ROIPooling", replace(indices(3, 2, 19, 5, 6), role="variable"), regions(9, 2, 5)).large(),
    *(
        each
        for name in ["ROIPooling", "_contrib_ROIAlign"]
        for each in [
            pool(name, IMAGES, regions(9, 2, 8)),
            pool(name, IMAGES, regions(9, 2, 32), (7, 7), 0.25),
            pool(name, IMAGES, ODD_REGIONS),
            pool(name, IMAGES.astype("float64"), regions(4, 2, 8).astype("float64"), (1, 1)),
            # For regions of no image, MXNet's ROIAlign returns stray memory.
            pool(name, IMAGES, fixed(values(*([n, 0, 0, 5, 5] for n in (-1, -7, -np.inf))))).expecting(
                outputs=[np.zeros((3, 3, 2, 3))], gradients=[np.zeros((2, 3, 7, 9))]
            ),
            pool(name, IMAGES, fixed(values([2, 0, 0, 5, 5]))).fails(
                "ArgumentError", "beyond the batch of 2"
            ),
            pool(name, IMAGES, regions(0, 2, 8)).expecting(
                outputs=[np.zeros((0, 3, 2, 3))], gradients=[np.zeros((2, 3, 7, 9))]
            ),
            pool(name, normal(2, 83, 13, 17), regions(37, 2, 30), (3, 5), 0.5).large(),
            pool(name, normal(2, 19, 7, 9), wild_regions(99)).large(),
            pool(name, IMAGES, normal(2, 4)).fails("ShapeError", "rois of shape (regions, 5)"),
            pool(name, IMAGES, regions(2, 2, 8), (2,)).fails("ArgumentError", "pooled_size to be 2 sizes"),
        ]
    ),
    pool("ROIPooling", values([[[1, 2, 2], [2, 0, 2]]]), fixed(values([0, 0, 0, 2, 1])), (1, 2)).not_smooth(),
    pool("_contrib_ROIAlign", IMAGES, regions(9, 2, 8), sample_ratio=2),
    pool("_contrib_ROIAlign", IMAGES, regions(9, 2, 8), aligned=True),
    pool("_contrib_ROIAlign", IMAGES, ODD_REGIONS, sample_ratio=3),
    pool("_contrib_ROIAlign", normal(2, 12, 5, 4), regions(6, 2, 5), position_sensitive=True),
    # A region without extent has no samples. MXNet aborts.
    pool("_contrib_ROIAlign", IMAGES, fixed(values([0, 2, 2, 2, 2])), aligned=True).expecting(
        outputs=[np.zeros((1, 3, 2, 3))]
    ),
    pool("_contrib_ROIAlign", normal(2, 114, 13, 17), regions(37, 2, 15), position_sensitive=True).large(),
    pool(
        "_contrib_ROIAlign", normal(1, 149, 13, 17), regions(9, 1, 15), sample_ratio=2, aligned=True
    ).large(),
    pool("_contrib_ROIAlign", IMAGES, regions(2, 2, 8), position_sensitive=True).fails(
        "ShapeError", "its 6 bins"
    ),
]


def score_maps(channels, rois, pooled_size=2, spatial_scale=1, dtype="float32", **options):
    data = normal(2, channels, 7, 9).astype(dtype)
    return pool("_contrib_PSROIPooling", data, rois, pooled_size, spatial_scale, output_dim=2, **options)


POSITION_SENSITIVE = [
    score_maps(8, regions(9, 2, 8)),
    score_maps(18, regions(9, 2, 32), 3, 0.25),
    score_maps(8, ODD_REGIONS),
    score_maps(8, regions(5, 2, 16), 5, 0.5, group_size=2),
    score_maps(18, regions(5, 2, 8), 2, group_size=3),
    score_maps(11, regions(5, 2, 8)),  # The last three channels are not read.
    score_maps(2, regions(4, 2, 8).astype("float64"), 1, dtype="float64"),
    # For all the rest, MXNet reads stray memory.
    score_maps(8, fixed(values([-1, 0, 0, 5, 5]))).expecting(
        outputs=[np.zeros((1, 2, 2, 2))], gradients=[np.zeros((2, 8, 7, 9))]
    ),
    score_maps(8, fixed(values([2, 0, 0, 5, 5]))).fails("ArgumentError", "beyond the batch of 2"),
    score_maps(7, regions(2, 2, 8)).fails("ShapeError", "= 8 channels"),
    score_maps(8, regions(2, 2, 8), 0).fails("ArgumentError", "of 1 or more"),
]

CASES = [*SUPPRESSION, *BOXES, *MULTIBOX, *PROPOSALS, *REGIONS, *POSITION_SENSITIVE]
