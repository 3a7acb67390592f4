"""A RecordIO file that both MXNet and gluonlike write. scripts/record_io.py keeps MXNet's."""

from pathlib import Path

SAMPLE = Path(__file__).with_name("recorded") / "sample.rec"
MAGIC = bytes.fromhex("0a23d7ce")
CONTENTS = [b"plain", b"", MAGIC, MAGIC * 2 + b"x", b"abcd" + MAGIC + b"efgh" + MAGIC, b"a" + MAGIC + b"bcd"]
HEADERS = [(0, 2.5, 7, 2**63), (9, [1, 2, 3], 8, 0), (0, [4], 9, 1)]
KEYS = [5, 1, 3, 0, 20, 4, -1, 7, 8]


def write_sample(recordio, path):
    records = CONTENTS + [recordio.pack(recordio.IRHeader(*header), b"content") for header in HEADERS]
    writer = recordio.MXIndexedRecordIO(str(path.with_suffix(".idx")), str(path), "w")
    for key, record in zip(KEYS, records, strict=True):
        writer.write_idx(key, record)
    writer.close()
