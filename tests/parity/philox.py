"""The draws of core/random.h, so that PyTorch can be given the same random numbers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FAKE_DATA_STREAM = 2
FIRST_OP_STREAM = 256

LOW_WORD = 0xFFFFFFFF


def random_blocks(
    seed: int, stream: int, time: int, sample: NDArray[Any], block: NDArray[Any]
) -> NDArray[np.uint64]:
    """Philox4x32-10. Returns four words for each pair of a sample and a block."""
    a, b, c, d = (np.full(block.shape, part, np.uint64) for part in (block, sample, time, stream))
    for done in range(10):
        low_key = (seed + done * 0x9E3779B9) & LOW_WORD
        high_key = ((seed >> 32) + done * 0xBB67AE85) & LOW_WORD
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b = (second >> 32) ^ b ^ low_key, second & LOW_WORD
        c, d = (first >> 32) ^ d ^ high_key, first & LOW_WORD
    return np.stack([a, b, c, d], axis=-1)


def random_words(
    seed: int, stream: int, time: int, samples: range, count: int
) -> NDArray[np.uint32]:
    """Returns [samples, count]."""
    block, sample = np.meshgrid(np.arange(-(-count // 4)), samples)
    words = random_blocks(seed, stream, time, sample, block).reshape(len(samples), -1)
    return words[:, :count].astype(np.uint32)
