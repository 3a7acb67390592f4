"""Record what real MXNet's iterators give for tests/compat/io/portable.py, and a RecordIO file of its own.

Run it after changing those programs, with Python 3.11 in an environment of its own:

    pip install mxnet==1.9.1 numpy==1.23.5 pillow
    python scripts/record_io.py
"""

import contextlib
import io
import json
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

import mxnet as mx  # noqa: E402
import numpy as np  # noqa: E402
from PIL import Image  # noqa: E402

from tests.compat.io.portable import EXACT, IMAGE_OPTIONS, IMAGES, RECORDED, pixels  # noqa: E402
from tests.formats.recordio_sample import SAMPLE, write_sample  # noqa: E402


def write_images() -> None:
    rows, columns = np.mgrid[:12, :16]
    writer = mx.recordio.MXRecordIO(IMAGES, "w")
    for i in range(5):
        image = np.stack([100 + 0 * rows, 10 * rows + i, 10 * columns + 2 * i], axis=2).astype(np.uint8)
        Image.fromarray(image).save(encoded := io.BytesIO(), "PNG")
        writer.write(mx.recordio.pack((0, i, i + 10, 0), encoded.getvalue()))
    writer.close()


def main() -> None:
    for folder in RECORDED, SAMPLE.parent:
        folder.mkdir(exist_ok=True)
    write_sample(mx.recordio, SAMPLE)
    write_images()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        seen = {name: program(mx) for name, program in EXACT.items()}
        seen |= {str(options): pixels(mx, **options) for options in IMAGE_OPTIONS}
    (RECORDED / "observed.json").write_text(json.dumps(seen, separators=(",", ":")) + "\n")
    print(f"Recorded {len(seen)} programs from MXNet {mx.__version__} in {RECORDED}.")


if __name__ == "__main__":
    main()
