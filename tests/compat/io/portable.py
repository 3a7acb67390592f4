"""Programs that run under both MXNet and gluonlike. Each takes `mx`, runs in an empty folder, and returns
plain data. scripts/record_io.py keeps what MXNet returns."""

import itertools
import struct
from functools import partial
from pathlib import Path

import numpy as np

RECORDED = Path(__file__).with_name("recorded")
IMAGES = str(RECORDED / "images.rec")
"""Five PNG images of 12 by 16 pixels, with labels 0 to 4 and ids 10 to 14."""


def described(descriptions):
    return [[name, list(shape)] for name, shape in descriptions] + [
        [np.dtype(each.dtype).name, each.layout] for each in descriptions
    ]


def passes(iterator, count=4):
    seen = [described(iterator.provide_data), described(iterator.provide_label), iterator.batch_size]
    for _ in range(count):
        seen.append([[[x.asnumpy().tolist() for x in b.data + b.label], b.pad] for b in iterator])
        iterator.reset()
    return seen


def arrays(mx, count, batch_size, handle):
    return passes(mx.io.NDArrayIter(np.arange(count), -np.arange(count), batch_size, False, handle))


def named_arrays(mx):
    data = {"b": np.arange(8).reshape(4, 2), "a": mx.nd.array([1, 2, 3, 4], dtype="int32")}
    return passes(mx.io.NDArrayIter(data, [np.arange(4), np.ones(4, "uint8")], 3, label_name="y"), 1)


def time_major(mx):
    return passes(mx.io.NDArrayIter(np.arange(16).reshape(4, 4), None, 2, layout="TN"), 1)


def resized(mx, reset_internal):
    return passes(mx.io.ResizeIter(mx.io.NDArrayIter(np.arange(5), None, 2), 4, reset_internal))


def prefetched(mx):
    sources = [mx.io.NDArrayIter(np.arange(5) * k, np.arange(5), 2) for k in (1, 2)]
    names = [{"data": "x"}, {"data": "y"}], [{"softmax_label": "p"}, {"softmax_label": "q"}]
    return passes(mx.io.PrefetchingIter(sources, *names), 2)


def from_loader(mx):
    loader = mx.gluon.data.DataLoader([(np.ones(2) * i, i) for i in range(4)], 2)
    return passes(mx.contrib.io.DataLoaderIter(loader), 2)


def table(mx, count, batch_size, **options):
    Path("data.csv").write_text("".join(f"{i},1,2,{-i}\n" for i in range(count)))
    Path("labels.csv").write_text("".join(f"{i + 5}\n" for i in range(count)))
    iterator = mx.io.CSVIter(data_csv="data.csv", data_shape=(2, 2), batch_size=batch_size, **options)
    seen = passes(iterator)
    return [seen, iterator.next().index.tolist(), iterator.getdata().asnumpy().tolist(), iterator.getpad()]


def write_mnist():
    Path("images").write_bytes(struct.pack(">4I", 2051, 7, 2, 2) + bytes(range(228, 256)))
    Path("labels").write_bytes(struct.pack(">2I", 2049, 7) + bytes(range(7)))


def mnist(mx, **options):
    write_mnist()
    return passes(mx.io.MNISTIter(image="images", label="labels", batch_size=2, shuffle=False, **options), 2)


def image_passes(mx):
    return passes(mx.io.ImageRecordIter(path_imgrec=IMAGES, data_shape=(3, 1, 2), batch_size=2), 3)


def relabelled_images(mx):
    Path("new.lst").write_text("".join(f"{i + 10}\t{i * 3}\t0.5\ta b.jpg\n" for i in range(5)))
    options = {"data_shape": (3, 1, 1), "batch_size": 5, "label_width": 2}
    return passes(mx.io.ImageRecordIter(path_imgrec=IMAGES, path_imglist="new.lst", **options), 1)


def pixels(mx, **options):
    options = {"data_shape": (3, 5, 5), "batch_size": 1} | options
    return mx.io.ImageRecordIter(path_imgrec=IMAGES, **options).next().data[0].asnumpy().tolist()


def mean_image(mx):
    first = pixels(mx, mean_img="mean.bin")
    kept = mx.nd.load("mean.bin")["mean_img"].asnumpy().tolist()
    return [first, kept, pixels(mx, mean_img="mean.bin", mirror=True, std_g=0.5, mean_r=5)]


EXACT = {
    **{
        f"arrays {count} {size} {handle}": partial(arrays, count=count, batch_size=size, handle=handle)
        for (count, size), handle in itertools.product(
            [(5, 2), (5, 3), (4, 2), (7, 5)], ["pad", "discard", "roll_over"]
        )
    },
    "arrays fewer than a batch": partial(arrays, count=2, batch_size=5, handle="pad"),
    "named arrays": named_arrays,
    "time major": time_major,
    "resized": partial(resized, reset_internal=True),
    "resized continuing": partial(resized, reset_internal=False),
    "prefetched": prefetched,
    "from loader": from_loader,
    "table 5 2": partial(table, count=5, batch_size=2, label_csv="labels.csv"),
    "table 5 3": partial(table, count=5, batch_size=3, data_name="x"),
    "table of integers": partial(table, count=4, batch_size=2, dtype="int32", round_batch=False),
    "table of wide labels": partial(table, count=2, batch_size=2, label_csv="data.csv", label_shape=(4,)),
    "mnist": mnist,
    "mnist flat": partial(mnist, flat=True, input_shape=(4,)),
    "mnist part": partial(mnist, num_parts=3, part_index=2),
    "mean image": mean_image,
    "image passes": image_passes,
    "relabelled images": relabelled_images,
}

IMAGE_OPTIONS = [
    {"resize": 6},
    {"resize": 7, "inter_method": 2},
    {"data_shape": (3, 14, 5)},
    {"data_shape": (3, 2, 18)},
    {"data_shape": (1, 5, 5)},
    {"data_shape": (3, 2, 20), "pad": 2, "fill_value": 7},
    {"mirror": True},
    {"mean_r": 10, "mean_b": 2, "std_r": 2, "std_g": 4, "scale": 0.5},
    {"dtype": "uint8"},
    {"rotate": 90, "data_shape": (3, 3, 16)},
    {"rotate": 30},
    {"min_crop_size": 8, "max_crop_size": 8},
    {"min_random_scale": 0.5, "max_random_scale": 0.5},
    {"min_aspect_ratio": 2, "max_aspect_ratio": 2, "rotate": 20},
    {"min_img_size": 20, "data_shape": (3, 2, 20)},
    {"random_resized_crop": True},
]
