"""Programs that run under both MXNet and gluonlike. Each takes `mx`, runs in a folder that `write_inputs`
has filled, and returns plain data. scripts/record_readers.py keeps what MXNet returns."""

import collections
import hashlib
import inspect
import json
import struct
import warnings
import zlib
from functools import partial
from pathlib import Path

import numpy as np

RECORDING = Path(__file__).with_name("mxnet.json")
SHAPE = 3, 6, 8
OBJECTS = np.array([[0, 0.1, 0.2, 0.5, 0.7], [1, 0.6, 0.5, 0.9, 0.9]], np.float32)


def png(pixels):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels.astype(np.uint8)))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def picture(number):
    rows, columns = np.mgrid[:6, :8]
    return np.stack([0 * rows + 10 * number + 5, 10 * rows, 10 * columns], axis=2)


def scene_label(number):
    """One to three objects of six numbers, after a header of three."""
    objects = [[k, k / 8 + 0.125, 0.25, 0.625, 0.875, number] for k in range(number % 3 + 1)]
    return [3, 6, 42, *np.ravel(objects).tolist()]


def write_inputs(mx):
    classes, scenes = (mx.recordio.MXIndexedRecordIO(f"{name}.idx", f"{name}.rec", "w") for name in "cd")
    for i in range(5):
        Path(f"{i}.png").write_bytes(content := png(picture(i)))
        classes.write_idx(i + 10, mx.recordio.pack((0, i, i + 10, 0), content))
        scenes.write_idx(i, mx.recordio.pack((0, scene_label(i), i, 0), content))
    large = mx.recordio.MXRecordIO("large.rec", "w")
    for i in range(20):
        large.write(
            mx.recordio.pack((0, [2, 5, *OBJECTS.ravel()], i, 0), png(np.full((60, 90, 3), (150, 100, 50))))
        )
    for writer in classes, scenes, large:
        writer.close()
    order = 3, 1, 0, 4, 2
    Path("c.lst").write_text("".join(f"{i + 10}\t{i + 100.5}\t{i}.png\n" for i in order))
    Path("two.lst").write_text("".join(f"{i}\t{i}\t{-i}\t{i}.png\n" for i in order))
    Path("d.lst").write_text(
        "".join("\t".join(map(str, [i, *scene_label(i + 1), f"{i}.png\n"])) for i in order)
    )
    Path("a.svm").write_text("1.0 0:0.5 2:1.25\n-2.0\n-3e0 0:0.75 1:2.5 2:1\n+4 2:-1.5\n5 qid:3 1:1 # note\n")
    Path("b.svm").write_text("1 0:7\n2 1:8\n3 0:9\n4 1:3\n5 0:2\n")
    # MXNet cuts parts by bytes, and the middle one of these is in the second line.
    Path("even.svm").write_text("1 1:1\n2 0:0.125 2:1\n3 0:1\n4 1:1\n")
    Path("v.txt").write_text('5 2\na 1 2\nB 3 4\n<unk> 9 8\na 5 6\n" 7 -0.5 \n')
    Path("w.csv").write_text("é,1,2,3\nB,4,5,6\n", "latin-1")


def plain(array):
    """Small arrays as they are, and others as a digest."""
    values = array.asnumpy()
    rounded = values.astype(float).round(3) + 0
    shown = rounded.tolist() if values.size < 60 else hashlib.sha1(rounded.tobytes()).hexdigest()[:12]
    return [array.stype, values.dtype.name, list(values.shape), shown]


def passes(iterator, count=3):
    seen = [[name, list(shape)] for name, shape in iterator.provide_data + iterator.provide_label]
    for _ in range(count):
        seen.append([[*map(plain, batch.data + batch.label), batch.pad] for batch in iterator])
        iterator.reset()
    return seen


def images(mx, kind="ImageIter", batch_size=3, data_shape=SHAPE, **options):
    return passes(getattr(mx.image, kind)(batch_size, data_shape, path_root=".", **options))


def hard_reset(mx):
    iterator = mx.image.ImageIter(3, SHAPE, path_imgrec="c.rec", last_batch_handle="roll_over")
    list(iterator)
    iterator.hard_reset()
    return passes(iterator, 1)


def with_own_steps(mx, kind, **options):
    calls = []

    class Own(getattr(mx.image, kind)):
        def read_image(self, fname):
            return super().read_image(fname.replace("1", "4"))

        def imdecode(self, s):
            return super().imdecode(s).astype("float32") + 1

        def check_valid_image(self, data):
            calls.append(type(data).__name__)
            if data[0].asnumpy().flat[0] == 6:
                raise RuntimeError("unwanted")

        def postprocess_data(self, datum):
            return super().postprocess_data(datum) * 2

    with warnings.catch_warnings(action="ignore"):
        return [passes(Own(2, SHAPE, path_root=".", **options), 1), sorted(set(calls))]


def with_own_next(mx):
    class Own(mx.image.ImageIter):
        def next(self):
            label, content = self.next_sample()
            image = self.postprocess_data(self.augmentation_transform(self.imdecode(content)))
            return mx.io.DataBatch([image], [label], self.cur)

    iterator = Own(1, SHAPE, path_imglist="two.lst", path_root=".")
    return [passes(iterator, 2), iterator.seq, iterator.num_image, iterator.imglist[4][1]]


def synchronized(mx):
    few = mx.image.ImageDetIter(2, SHAPE, imglist=[[scene_label(0), "0.png"]] * 2, path_root=".")
    many = mx.image.ImageDetIter(2, SHAPE, path_imgrec="d.rec")
    before = [list(few.label_shape), list(many.label_shape)]
    is_returned = many.sync_label_shape(few) is few
    many.reshape(label_shape=(4, 6))
    return [before, is_returned, passes(few, 1), passes(many, 1)]


def descriptions(mx):
    colours = dict.fromkeys(["rand_gray", "brightness", "contrast", "saturation", "pca_noise", "hue"], 0.25)
    steps = mx.image.CreateDetAugmenter(SHAPE, 9, 0.75, 0.5, rand_mirror=True, mean=np.ones(3), **colours)
    steps.append(
        mx.image.CreateMultiRandCropAugmenter([0.1, 0.5], area_range=[(0.1, 1), (0.3, 1)], skip_prob=0.2)
    )
    return [[step.dumps(), getattr(step, "skip_prob", None)] for step in steps]


def signatures(mx):
    named = {
        name: getattr(mx.image.detection, name) for name in dir(mx.image) if "Det" in name or "Multi" in name
    }
    named |= {
        name: getattr(mx.img.ImageDetIter, name) for name in ("draw_next", "reshape", "sync_label_shape")
    }
    return {
        name: [f"{each.name}={each.default}" for each in inspect.signature(member).parameters.values()]
        for name, member in named.items()
    }


def flipped(mx):
    image, label = mx.image.DetHorizontalFlipAug(1)(mx.nd.array(picture(0), dtype="uint8"), OBJECTS.copy())
    return [plain(image), label.tolist()]


def scenes(mx, **options):
    options = {"path_imgrec": "d.rec", "data_shape": SHAPE, "batch_size": 2, "verbose": False} | options
    return passes(mx.io.ImageDetRecordIter(preprocess_threads=1, **options), 2)


def sparse_rows(mx, **options):
    return passes(mx.io.LibSVMIter(**{"data_libsvm": "a.svm", "data_shape": (3,), "batch_size": 3} | options))


def table(embedding):
    special = [embedding.unknown_token, embedding.reserved_tokens]
    return [
        embedding.idx_to_token,
        embedding.token_to_idx,
        special,
        embedding.vec_len,
        plain(embedding.idx_to_vec),
    ]


def vectors(mx):
    text = mx.contrib.text
    words = text.vocab.Vocabulary(collections.Counter(["a", "z", "z", "B", "é"]), reserved_tokens=["<pad>"])
    with warnings.catch_warnings(action="ignore"):
        load = partial(text.embedding.CustomEmbedding, "v.txt")
        first, chosen, renamed = (
            load(),
            load(vocabulary=words),
            load(unknown_token="?", init_unknown_vec=mx.nd.ones),
        )
    second = text.embedding.CustomEmbedding("w.csv", ",", "latin-1")
    joined = [text.embedding.CompositeEmbedding(words, parts) for parts in (second, [first, second])]
    seen = [table(each) for each in (first, chosen, renamed, second, *joined)]
    seen += [
        plain(first.get_vecs_by_tokens(tokens, backup))
        for tokens in ("A", ["B", "b", "A"])
        for backup in (0, 1)
    ]
    first.update_token_vectors("a", mx.nd.array([-1, -2]))
    first.update_token_vectors(["<unk>", "B"], mx.nd.array([[0, 1], [2, 3]]))
    return [*seen, table(first), table(joined[1])]


def published(mx):
    embedding = mx.contrib.text.embedding
    files = [
        [name, kind.pretrained_file_name_sha1[name], kind._get_download_file_name(name)]
        for kind in (embedding.GloVe, embedding.FastText)
        for name in embedding.get_pretrained_file_names(kind.__name__.lower())
    ]
    return [len(files), hashlib.sha1(json.dumps(files).encode()).hexdigest()]


def _each(program, *cases):
    return {f"{program.__name__} {case}": partial(program, **case) for case in cases}


_HANDLES = [{"last_batch_handle": handle} for handle in ("pad", "discard", "roll_over")]
_DETECTION = {"kind": "ImageDetIter"}
EXACT = {
    **_each(
        images,
        *({"path_imgrec": "c.rec", "batch_size": size} | handle for handle in _HANDLES for size in (3, 5, 7)),
        *({"path_imglist": "c.lst", "num_parts": 2, "part_index": part, "batch_size": 2} for part in (0, 1)),
        {"path_imgrec": "c.rec", "path_imgidx": "c.idx", "num_parts": 2, "part_index": 1},
        {"path_imgrec": "c.rec", "path_imgidx": "c.idx", "path_imglist": "c.lst"},
        {"path_imglist": "two.lst", "label_width": 2, "dtype": "int32", "data_name": "x", "label_name": "y"},
        {"path_imglist": "two.lst", "label_width": 2, "data_shape": (3, 4, 4), "mean": True},
        {"imglist": [[1, 2, "0.png"], [[2, 3], "1.png"], [7, "2.png"]], "label_width": 2},
        *(_DETECTION | {"path_imgrec": "d.rec"} | handle for handle in _HANDLES),
        _DETECTION | {"path_imglist": "d.lst", "data_shape": (3, 3, 4), "inter_method": 0},
        _DETECTION | {"path_imgrec": "d.rec", "path_imgidx": "d.idx", "path_imglist": "d.lst"},
    ),
    **_each(
        with_own_steps, {"kind": "ImageIter", "path_imglist": "c.lst"}, _DETECTION | {"path_imglist": "d.lst"}
    ),
    **_each(
        scenes,
        {},
        {"label_pad_width": 23, "label_pad_value": -2, "label_name": "label"},
        {"rand_mirror_prob": 1, "scale": 0.5},
        {"data_shape": (3, 3, 4), "mean_g": 3, "std_g": 2, "std_r": 0, "scale": 3},
        {"data_shape": (3, 4, 4), "resize_mode": "fit"},
        {"data_shape": (3, 4, 4), "resize_mode": "shrink"},
        {"data_shape": (3, 8, 10), "resize_mode": "shrink", "mean_g": 3},
        {"data_shape": (3, 12, 20), "resize_mode": "fit", "inter_method": 0},
        {"resize": 3, "resize_mode": "shrink"},
        {"path_imglist": "d.lst"},
    ),
    **_each(
        sparse_rows,
        {},
        {"batch_size": 4},
        {"label_libsvm": "b.svm", "label_shape": (2,)},
        *(
            {"data_libsvm": "even.svm", "num_parts": 2, "part_index": part, "batch_size": 2}
            for part in (0, 1)
        ),
    ),
    **{
        program.__name__: program
        for program in (
            hard_reset,
            with_own_next,
            synchronized,
            descriptions,
            signatures,
            flipped,
            vectors,
            published,
        )
    },
}


def augmented(mx, count, kind, **options):
    """Measures of `count` draws, by column."""
    augmenter, image = getattr(mx.image, kind)(**options), mx.nd.zeros((60, 90, 3), dtype="uint8")
    results = (augmenter(image, OBJECTS.copy()) for _ in range(count))
    return [[*new.shape[:2], len(objects), *objects[0, 1:]] for new, objects in results]


def augmented_scenes(mx, count, **options):
    settings = {"data_shape": (3, 240, 360), "resize_mode": "shrink", "verbose": False, "batch_size": 20}
    if "max_pad_scale" not in options:
        settings["data_shape"] = 3, 60, 90
    iterator, rows = mx.io.ImageDetRecordIter(path_imgrec="large.rec", **settings, **options), []
    for _ in range(count // 20):
        for batch in iterator:
            labels, corners = batch.label[0].asnumpy(), batch.data[0][:, :, 0, 0].asnumpy()
            rows += np.hstack([labels[:, 1:4], labels[:, 7:11], corners]).tolist()
        iterator.reset()
    return rows


_CROP = {"rand_crop_prob": 1, "min_crop_scales": [0.3], "max_crop_scales": [0.9]}
_RATIOS = {"min_crop_aspect_ratios": [0.5], "max_crop_aspect_ratios": [2.0]}
RANDOM = {
    **_each(
        augmented,
        {"kind": "DetRandomCropAug"},
        {"kind": "DetRandomCropAug", "min_object_covered": 0.7, "area_range": (0.2, 3)},
        {"kind": "DetRandomPadAug"},
    ),
    **_each(
        augmented_scenes,
        _CROP,
        _CROP | _RATIOS | {"min_crop_overlaps": [0.3], "crop_emit_mode": "overlap"},
        _CROP | {"min_crop_object_coverages": [0.9], "max_crop_sample_coverages": [0.5]},
        _CROP | {"num_crop_sampler": 2, "min_crop_scales": [0.3, 0.8], "max_crop_scales": [0.4, 0.9]},
        _CROP | {"rand_crop_prob": 0.7, "rand_pad_prob": 0.5, "max_pad_scale": 3, "rand_mirror_prob": 0.3},
        {"max_random_contrast": 0.5, "random_contrast_prob": 0.7},
        {"max_random_hue": 12, "random_hue_prob": 0.7},
        {"max_random_saturation": 60, "random_saturation_prob": 1},
        {"max_random_illumination": 40, "random_illumination_prob": 1},
    ),
}
"""Each takes a count too, and gives a row of measures for each draw."""
