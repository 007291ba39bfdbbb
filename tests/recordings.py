"""Audio files and archives for import tests. The sound is noise in bursts, like syllables."""

import itertools
import zipfile

import av
import numpy as np
import soundfile

_seeds = itertools.count(1000)


def babble(seconds=1.0, rate=8000, seed=None):
    """Samples that 16 bits hold exactly. Without a seed, no two calls give the same."""
    rng = np.random.default_rng(next(_seeds) if seed is None else seed)
    size = round(seconds * rate)
    loudness = np.repeat(rng.uniform(0.02, 1, size * 10 // rate + 2) ** 2, rate // 10)[:size]
    noise = np.convolve(rng.normal(size=size), np.hanning(rate // 1000), "same")
    return (np.rint(noise / np.abs(noise).max() * loudness * 16000) / 32768).astype(np.float32)


def call(seconds=4, rate=8000):
    """Two channels whose speakers take turns of a second."""
    turn = np.arange(seconds * rate) // rate % 2
    return np.column_stack([babble(seconds, rate) * (turn == side) for side in (0, 1)])


def write(path, samples=None, rate=8000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, babble(rate=rate) if samples is None else samples, rate, **options)
    return path


def write_all(folder, *names):
    for name in names:
        write(folder / name)
    return folder


def write_with_ffmpeg(path, samples, rate, container_format, codec, options=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", format=container_format, options=options) as container:
        stream = container.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def zipped(folder, path, top=""):
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, top + file.relative_to(folder).as_posix())
    return path
