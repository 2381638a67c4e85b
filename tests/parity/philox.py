"""The draws of core/random.h, so that PyTorch can be given the same random numbers."""

import numpy as np
from numpy.typing import NDArray

FAKE_DATA_STREAM = 2
FIRST_OP_STREAM = 256

LOW_WORD = 0xFFFFFFFF


def random_words(
    seed: int, stream: int, time: int, samples: range, count: int
) -> NDArray[np.uint32]:
    """Philox4x32-10. Returns [samples, count]."""
    block, sample = np.meshgrid(np.arange(-(-count // 4)), samples)
    a, b, c, d = (np.full(block.shape, part, np.uint64) for part in (block, sample, time, stream))
    for done in range(10):
        low_key = (seed + done * 0x9E3779B9) & LOW_WORD
        high_key = ((seed >> 32) + done * 0xBB67AE85) & LOW_WORD
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b = (second >> 32) ^ b ^ low_key, second & LOW_WORD
        c, d = (first >> 32) ^ d ^ high_key, first & LOW_WORD
    words = np.stack([a, b, c, d], axis=-1).reshape(len(samples), -1)
    return words[:, :count].astype(np.uint32)
