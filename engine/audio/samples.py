"""Mono audio in memory: its type, its rate and where the speech is."""

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]

FRAMES_PER_SECOND = 100
SPEECH_RANGE_DB = 25.0
SILENCE_DBFS = -70.0


def resample(samples: Samples, rate: int, new_rate: int) -> Samples:
    return samples if rate == new_rate else soxr.resample(samples, rate, new_rate)


def speech_frames(samples: Samples, rate: int) -> NDArray[np.bool_]:
    """For each 10 ms, whether it is within 25 dB of the loud frames and above the noise."""
    count = len(samples) * FRAMES_PER_SECOND // rate
    if count == 0:
        return np.zeros(0, dtype=bool)
    # Edges are rounded one by one, so frames keep time at rates such as 22,050 Hz.
    edges = np.arange(count + 1) * rate // FRAMES_PER_SECOND
    kept, starts, sizes = samples[: edges[-1]], edges[:-1], np.diff(edges)
    # Variance, not power: a recorder's DC offset is not sound.
    power = np.add.reduceat(kept**2, starts) / sizes - (np.add.reduceat(kept, starts) / sizes) ** 2
    quiet, loud = np.percentile(power, [5, 95])
    # In a noisy recording the pauses are within range too, so speech must also rise 3 dB above them.
    above_noise = min(2 * quiet, loud / 10)
    return power > max(loud * 10 ** (-SPEECH_RANGE_DB / 10), above_noise, 10 ** (SILENCE_DBFS / 10))


def speech_seconds(samples: Samples, rate: int) -> float:
    return int(speech_frames(samples, rate).sum()) / FRAMES_PER_SECOND
