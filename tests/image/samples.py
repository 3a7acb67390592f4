"""Small image files of every kind whose decoding differs between libraries."""

import io
import struct
import zlib

import numpy as np
from PIL import Image, PngImagePlugin

RANDOM = np.random.default_rng(0)
RGBA = RANDOM.integers(256, size=(6, 8, 4), dtype=np.uint8)
RGBA[0, :3, 3], RGBA[1, :3, 3], RGBA[2, :2, :3] = 0, 255, [[7] * 3, [200] * 3]
DEEP = RANDOM.integers(65536, size=(6, 8, 4), dtype=np.uint16)
LABELS = RANDOM.integers(3, size=(6, 8), dtype=np.uint8)


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, format, **options)
    return file.getvalue()


def turned(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


def with_chunk(kind, body):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(kind, body)
    return chunks


def deep_png(channels):
    """Pillow writes 16 bits only for grey."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", 8, 6, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in DEEP[..., :channels])
    chunks = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunks)


def files():
    rgb, rgba, grey = (Image.fromarray(RGBA[..., part]) for part in (slice(3), slice(4), 0))
    grey_alpha, cmyk = Image.fromarray(RGBA[..., ::3]), Image.frombytes("CMYK", (8, 6), RGBA.tobytes())
    palette, grey_palette = Image.fromarray(LABELS), Image.fromarray(LABELS)
    palette.putpalette([0, 0, 0, 128, 0, 0, 10, 128, 250])
    grey_palette.putpalette([0, 0, 0, 1, 1, 1, 2, 2, 2])
    plain = {"rgb": rgb, "rgba": rgba, "grey": grey, "palette": palette, "bits": Image.fromarray(LABELS > 0)}
    return {
        **{f"{name}.{form}": encoded(plain[name], form) for form in ("png", "tiff", "bmp") for name in plain},
        **{f"{name}.jpeg": encoded(plain[name], "jpeg") for name in ("rgb", "grey")},
        **{f"{name}.ppm": encoded(plain[name], "ppm") for name in ("rgb", "grey", "bits")},
        **{f"{name}.webp": encoded(plain[name], "webp", lossless=True) for name in ("rgb", "rgba")},
        **{f"turned.{form}": encoded(rgb, form, exif=turned(6)) for form in ("jpeg", "png", "webp", "tiff")},
        **{f"cmyk.{form}": encoded(cmyk, form) for form in ("jpeg", "tiff")},
        **{f"grey with alpha.{form}": encoded(grey_alpha, form) for form in ("png", "tiff")},
        **{f"deep grey.{form}": encoded(DEEP[..., 0], form) for form in ("png", "tiff")},
        **{f"deep, {channels} channels.png": deep_png(channels) for channels in (2, 3, 4)},
        "mask with a hole.png": encoded(LABELS, transparency=0),
        "deep mask with a hole.png": encoded(DEEP[..., 0], transparency=int(DEEP[0, 0, 0])),
        "palette with a hole.png": encoded(palette, transparency=0),
        "palette with alpha.png": encoded(palette, transparency=b"\x33\xff\x80"),
        "grey palette.png": encoded(grey_palette),
        "grey palette with a hole.png": encoded(grey_palette, transparency=0),
        "colour key.png": encoded(rgb, transparency=(7, 7, 7)),
        "whole numbers.tiff": encoded(RGBA[..., 0].astype(np.int32) * 1000, "tiff"),
        "floats.tiff": encoded(RGBA[..., 0].astype(np.float32) / 7, "tiff"),
        "srgb.png": encoded(rgb, pnginfo=with_chunk(b"sRGB", b"\0")),
        "gamma.png": encoded(rgb, pnginfo=with_chunk(b"gAMA", struct.pack(">I", 55556))),
        "mirrored.tiff": encoded(rgb, "tiff", exif=turned(2)),
        "two pictures.jpeg": encoded(rgb, "mpo", exif=turned(6), save_all=True, append_images=[rgb]),
    }


def decoded(mx, content, folder):
    """The ways in which a program decodes `content`, as functions by name."""
    record = mx.recordio.pack((0, 0, 0, 0), content)
    (folder / "class").mkdir(exist_ok=True)
    (folder / "class" / "image.png").write_bytes(content)
    writer = mx.recordio.MXIndexedRecordIO(str(folder / "images.idx"), str(folder / "images.rec"), "w")
    writer.write_idx(0, record)
    writer.close()
    vision, records = mx.gluon.data.vision, str(folder / "images.rec")

    def iterated(channels):
        options = {"data_shape": (channels, 6, 6), "batch_size": 1, "dtype": "uint8"}
        return mx.io.ImageRecordIter(path_imgrec=records, **options).next().data[0].asnumpy()

    return {
        "imdecode": lambda flag: mx.image.imdecode(content, flag).asnumpy(),
        "imread": lambda flag: mx.image.imread(str(folder / "class" / "image.png"), flag).asnumpy(),
        "ImageFolderDataset": lambda flag: vision.ImageFolderDataset(str(folder), flag)[0][0].asnumpy(),
        "ImageRecordDataset": lambda flag: vision.ImageRecordDataset(records, flag)[0][0].asnumpy(),
        "unpack_img": lambda flag: mx.recordio.unpack_img(record, flag)[1],
        "ImageRecordIter": lambda flag: iterated({1: 3, 0: 1, -1: 4}[flag]),
    }
