"""Finds where each variable of a classic NetCDF file ends.

The NetCDF library reads zeros past the end of a cut file, and does not tell a variable's offset.
So the offsets are taken from the header, as "File Format Specifications" in its guide defines it.
"""

import math
from pathlib import Path
from typing import BinaryIO, final

#: The bytes in one value of each type, by the type's code.
_ITEM_BYTES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 4, 6: 8, 7: 1, 8: 2, 9: 4, 10: 8, 11: 8}


@final
class _Header:
    """Reads a header's fields in turn. Versions 1, 2 and 5 differ in the widths of numbers."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.version = file.read(4)[3]

    def number(self, width: int) -> int:
        content = self.file.read(width)
        if len(content) < width:
            raise EOFError("the header ends early")
        return int.from_bytes(content, "big")

    def count(self) -> int:
        return self.number(8 if self.version == 5 else 4)

    def offset(self) -> int:
        return self.number(4 if self.version == 1 else 8)

    def list_length(self) -> int:
        self.number(4)  # the tag, which says what the list holds
        return self.count()

    def name(self) -> str:
        length = self.count()
        return self.file.read(_padded(length))[:length].decode()

    def skip_attributes(self) -> None:
        for _ in range(self.list_length()):
            self.name()
            item_bytes = _ITEM_BYTES[self.number(4)]
            self.file.seek(_padded(item_bytes * self.count()), 1)


def variable_ends(path: Path) -> dict[str, int]:
    """For each variable, the size in bytes that the file needs to hold all of it."""
    ends, record_bytes = {}, {}
    with path.open("rb") as file:
        header = _Header(file)
        records = header.count()
        lengths = []
        for _ in range(header.list_length()):
            header.name()
            lengths.append(header.count())
        header.skip_attributes()
        for _ in range(header.list_length()):
            name = header.name()
            shape = [lengths[header.count()] for _ in range(header.count())]
            header.skip_attributes()
            item_bytes = _ITEM_BYTES[header.number(4)]
            header.count()  # its size, which overflows for large variables
            # The unlimited axis has the length 0 here.
            size = item_bytes * math.prod(length for length in shape if length)
            ends[name] = header.offset() + size
            if 0 in shape:
                record_bytes[name] = size
    # A record holds one step of each such variable. A variable that is alone is not padded.
    sizes = list(record_bytes.values())
    stride = sizes[0] if len(sizes) == 1 else sum(map(_padded, sizes))
    for name in record_bytes:
        ends[name] = ends[name] + (records - 1) * stride if records else 0
    return ends


def _padded(size: int) -> int:
    return 4 * math.ceil(size / 4)
