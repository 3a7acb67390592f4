"""Record the pixels that real MXNet decodes from tests/image/samples.py, with the files themselves.

Run it with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5 opencv-python-headless==4.8.1.78 pillow
    python scripts/record_decoding.py
"""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import mxnet as mx  # noqa: E402
import numpy as np  # noqa: E402

from tests.image import samples  # noqa: E402


def flags_of(way: str, name: str) -> list[int]:
    """Those that MXNet can be asked for. Its iterator ends the process on the others."""
    if way == "unpack_img":
        return [1, 0, -1]
    if name.endswith((".ppm", ".webp")) or name in ("whole numbers.tiff", "floats.tiff"):
        return []
    return [1, 0, -1] if way == "ImageRecordIter" and name in ("rgba.png", "grey with alpha.png") else [1, 0]


def main() -> None:
    arrays = {}
    for name, content in samples.files().items():
        arrays[name] = np.frombuffer(content, np.uint8)
        with tempfile.TemporaryDirectory() as folder:
            for way, decode in samples.decoded(mx, content, Path(folder)).items():
                for flag in flags_of(way, name):
                    if (pixels := decode(flag)) is not None:
                        arrays[f"{name}|{way}|{flag}"] = pixels
    # One array of them all compresses far better than hundreds.
    index = [f"{key}\t{array.dtype}\t{' '.join(map(str, array.shape))}" for key, array in arrays.items()]
    content = np.frombuffer(b"".join(array.tobytes() for array in arrays.values()), np.uint8)
    np.savez_compressed(ROOT / "tests/image/decoded.npz", index=index, content=content)


if __name__ == "__main__":
    main()
