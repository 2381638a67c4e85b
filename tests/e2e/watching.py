"""Sees which files other processes open, through inotify."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterator
from pathlib import Path

# The kernel joins equal events that follow each other, so closes are watched to keep opens apart.
OPEN, CLOSE = 0x20, 0x10


@contextlib.contextmanager
def watch_opens(root: Path) -> Iterator[list[Path]]:
    """On leaving, the list has each opening of something in `root` or in its folders."""
    library = ctypes.CDLL(None)
    folders = [root, *(path for path in root.iterdir() if path.is_dir())]
    opened: list[Path] = []
    with os.fdopen(library.inotify_init1(os.O_NONBLOCK), "rb") as events:
        watches = {
            library.inotify_add_watch(events.fileno(), bytes(path), OPEN | CLOSE): path
            for path in folders
        }
        yield opened
        content = events.read() or b""
    while content:
        watch, mask, _, length = struct.unpack_from("iIII", content)
        if mask & OPEN and length:
            opened.append(watches[watch] / os.fsdecode(content[16 : 16 + length].rstrip(b"\0")))
        content = content[16 + length :]
