"""Files that are, or claim to be, far too large. Each is cheap to write."""

import gzip
import io
import json
import struct
import tarfile
import zipfile
import zlib
from dataclasses import dataclass

import numpy as np
from PIL import Image

MIB = 1 << 20
GIB = 1 << 30


@dataclass
class Sparse:
    """`head`, and then zeros that take no room on the disk."""

    size: int
    head: bytes = b""


def doubling(first: str, next_line: str, times: int = 40) -> str:
    """Lines that each hold the one before them twice, as PREVIOUS."""
    lines = [
        next_line.replace("THIS", f"a{i + 1}").replace("PREVIOUS", f"a{i}") for i in range(times)
    ]
    return "\n".join([first, *lines])


def listed(item: str, count: int) -> str:
    return f"[{', '.join([item] * count)}]"


def numbered(pattern: str, count: int, separator: str = "\n") -> str:
    return separator.join(pattern.replace("#", str(i)) for i in range(count))


def npy_header(shape: tuple[int, ...], dtype: str = "<f4") -> bytes:
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": dtype, "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def sparse_npy(shape: tuple[int, ...], dtype: str = "<f4") -> Sparse:
    header = npy_header(shape, dtype)
    return Sparse(len(header) + int(np.prod(shape)) * np.dtype(dtype).itemsize, header)


def safetensors_header(name: str, shape: list[int]) -> bytes:
    entry = {"dtype": "F32", "shape": shape, "data_offsets": [0, 4 * int(np.prod(shape))]}
    header = json.dumps({name: entry}).encode()
    return struct.pack("<Q", len(header)) + header


def npz(entries: int) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for i in range(entries):
            archive.writestr(f"{i}.npy", b"")
    return file.getvalue()


def npz_that_claims(size: int) -> bytes:
    content = bytearray(npz(1))
    struct.pack_into("<I", content, 22, size)
    struct.pack_into("<I", content, content.index(b"PK\1\2") + 24, size)
    return bytes(content)


def gzip_bomb(mebibytes: int, claimed_bytes: int) -> bytes:
    """One member of zeros, whose trailer may lie about its size."""
    deflater = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    block = deflater.compress(bytes(MIB)) + deflater.flush(zlib.Z_FULL_FLUSH)
    header = gzip.compress(b"")[:10]
    return header + block * mebibytes + deflater.flush() + struct.pack("<II", 0, claimed_bytes)


def tar_member(name: str, size: int) -> bytes:
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf(tarfile.GNU_FORMAT)


def shard_with_image_of(size: int) -> Sparse:
    head = tar_member("0.cls", 1) + b"0".ljust(tarfile.BLOCKSIZE, b"\0") + tar_member("0.png", size)
    return Sparse(len(head) + size + 2 * tarfile.BLOCKSIZE, head)


def png_chunk(kind: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(kind + content)
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)


def png(side: int, metadata: bytes = b"") -> bytes:
    """Grey, and with the pixels of a side of 1 alone."""
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    pixels = png_chunk(b"IDAT", zlib.compress(bytes(2)))
    return b"\x89PNG\r\n\x1a\n" + header + metadata + pixels + png_chunk(b"IEND", b"")


def png_with_comment(size: int) -> bytes:
    return png(1, png_chunk(b"zTXt", b"Comment\0\0" + zlib.compress(bytes(size), 1)))


def jpeg(side: int = 8, more_scans: int = 0) -> bytes:
    """Progressive, and with the pixels of a side of 8 alone."""
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, "JPEG", progressive=True, subsampling=0)
    content = bytearray(file.getvalue())
    struct.pack_into(">HH", content, content.index(b"\xff\xc2") + 5, side, side)
    last_scan = content[content.rindex(b"\xff\xda") : -2]
    return bytes(content[:-2] + last_scan * more_scans + content[-2:])


def tokenizer(**changes: object) -> str:
    model = {"type": "BPE", "vocab": {"a": 0}, "merges": []}
    return json.dumps({"model": model, "pre_tokenizer": {"type": "ByteLevel"}} | changes)
