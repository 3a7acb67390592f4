"""Reading TensorBoard's files."""

import struct
from collections import defaultdict
from pathlib import Path

import pytest


def scalars(folder):
    """The steps and values of each tag, from the oldest file to the newest."""
    event_pb2 = pytest.importorskip("tensorboardX.proto.event_pb2")
    events = []
    for path in Path(folder).iterdir():
        content = path.read_bytes()
        while content:  # A record is a length, a checksum, the event and a checksum.
            (size,) = struct.unpack_from("<Q", content)
            events.append(event_pb2.Event.FromString(content[12 : 12 + size]))
            content = content[16 + size :]
    found = defaultdict(list)
    for event in sorted(events, key=lambda event: event.wall_time):
        for value in event.summary.value:
            found[value.tag].append((event.step, value.simple_value))
    return found
