"""`mx.recordio`: files of numbered byte strings, which usually hold labelled images."""

from gluonlike.formats.recordio.files import MXIndexedRecordIO, MXRecordIO
from gluonlike.formats.recordio.packing import IRHeader, pack, pack_img, unpack, unpack_img

__all__ = ["IRHeader", "MXIndexedRecordIO", "MXRecordIO", "pack", "pack_img", "unpack", "unpack_img"]
