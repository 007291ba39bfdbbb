"""The formats that soundfile cannot read, or reads wrongly, rewritten as plain PCM that it can."""

import functools
import itertools
import os
import re
import threading
from collections.abc import Callable
from typing import IO, Any

import desphere
import soundfile

from engine.errors import InputError

MAX_HOURS = 4
# Shorten is decoded whole, in memory. This is a two-sided telephone call of 31 minutes.
MAX_SHORTEN_SAMPLES = 30_000_000
CUT_SHORT = "Cut short: the file ends before its sound does. Copy or download it again."
# Encoders pad and trim by a few frames, so stated and decoded lengths never agree exactly.
LENGTH_TOLERANCE_SECONDS = 0.2

Converter = Callable[[IO[bytes], IO[bytes]], None]

_one_at_a_time = threading.Lock()


def check_duration(seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"Longer than {MAX_HOURS} hours, the limit for one file. Split it.")


def converter_for(file: IO[bytes]) -> Converter | None:
    """None if soundfile can read the file itself. Truncation that it would not notice is refused here."""
    head = file.read(12)
    start = 0
    if head.startswith(b"ID3"):  # Tags come first, with their length in four 7-bit bytes.
        start = 10 + functools.reduce(lambda total, byte: total << 7 | byte, head[6:10], 0)
    file.seek(start)
    head = file.read(2048)
    file.seek(0)
    if head.startswith(b"NIST_1A"):
        return _from_shorten if _is_compressed_sphere(file) else None
    if head.startswith(b"OggS"):
        _check_last_page(file)
    # FFmpeg is always told the format. Left to guess, it would follow a playlist to other files.
    if head[4:8] == b"ftyp":
        return functools.partial(_from_ffmpeg, "mov", True)
    if head.startswith(b"\x1a\x45\xdf\xa3"):
        return functools.partial(_from_ffmpeg, "matroska", True)
    if re.match(rb"\xff[\xf0\xf1\xf8\xf9]", head):
        return functools.partial(_from_ffmpeg, "aac", False)
    if re.match(rb"\xff[\xe2-\xfd]", head) or (start and not head.startswith((b"fLaC", b"RIFF"))):
        # Without one of these headers an MP3's length is a guess, at which soundfile would stop.
        return functools.partial(_from_ffmpeg, "mp3", bool(re.search(b"Xing|Info|VBRI", head[:64])))
    return None


def _check_last_page(file: IO[bytes]) -> None:
    """Ogg states no length, and whole voice messages may lack the end mark. But a cut leaves half a page."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - 2**16))
    page = b"OggS" + file.read().rpartition(b"OggS")[2]
    if len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]]):
        raise InputError(CUT_SHORT)


def _is_compressed_sphere(file: IO[bytes]) -> bool:
    """Also checks the length, which soundfile takes from the file's size and not from its header."""
    try:
        header = desphere.SphereHeader.parse(file.read(2**16))
    except (desphere.DesphereError, ValueError) as error:
        raise InputError(f"Its SPHERE header is damaged: {error}") from error
    size = file.seek(0, os.SEEK_END)
    if "shorten" not in header.sample_coding:
        if size < header.header_size + header.expected_data_bytes:
            raise InputError(CUT_SHORT)
        return False
    if max(size, header.sample_count * header.channel_count) > MAX_SHORTEN_SAMPLES:
        raise InputError(
            f"Has over {MAX_SHORTEN_SAMPLES:,} samples, the limit for shorten. Convert it with sph2pipe."
        )
    return True


def _from_shorten(file: IO[bytes], target: IO[bytes]) -> None:
    file.seek(0)
    try:
        with _one_at_a_time:
            target.write(desphere.transcode_bytes(file.read()))
    except desphere.DesphereError as error:
        raise InputError(f"Damaged or cut short: {error}") from error


def _from_ffmpeg(container_format: str, states_length: bool, file: IO[bytes], target: IO[bytes]) -> None:
    import av  # Slow to load, and most corpora never need it.

    # A title that is not UTF-8 must not stop the sound. From version 19, PyAV needs no telling.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        with av.open(file, "r", format=container_format, **lenient) as container:
            if not container.streams.audio:
                raise InputError("Holds no sound.")
            stream = container.streams.audio[0]
            stated = _stated_seconds(container, stream) if states_length else 0
            check_duration(stated)
            frames = container.decode(stream)
            if (first := next(frames, None)) is None:
                raise InputError("Holds no sound.")
            rate, count = first.sample_rate, first.layout.nb_channels
            to_float = av.AudioResampler("flt", first.layout, rate, frame_size=2**16)
            with soundfile.SoundFile(target, "w", rate, count, "FLOAT", format="RF64") as sound:
                for frame in itertools.chain([first], frames, [None]):
                    for converted in to_float.resample(frame):
                        sound.write(converted.to_ndarray().reshape(-1, count))
                        check_duration(sound.frames / rate)
                if sound.frames / rate < stated - LENGTH_TOLERANCE_SECONDS:
                    raise InputError(CUT_SHORT)
    except InputError:
        raise
    except (av.FFmpegError, ValueError) as error:
        raise InputError("Damaged or cut short: its sound cannot be decoded to the end.") from error


def _stated_seconds(container: Any, stream: Any) -> float:
    if stream.duration:
        return float(stream.duration * stream.time_base)
    # A browser's recorder states no length, and a film's is that of its longest track.
    return (container.duration or 0) / 1e6 if len(container.streams) == 1 else 0
