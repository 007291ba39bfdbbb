"""Whether a corpus is one that a pretrained model has heard."""

import re
from collections.abc import Iterable

VOXCELEB_ID = re.compile(r"id[01]\d{4}")


def seems_to_be(heard: str, name: str, terms: str, speaker_labels: Iterable[str]) -> bool:
    """Judges by the corpus's name, its credit and licence, and the form of its speakers' labels."""
    voxceleb = any(map(VOXCELEB_ID.fullmatch, speaker_labels))
    return _mentions(f"{name} {terms} {'VoxCeleb' * voxceleb}", heard) or _mentions(heard, name)


def _mentions(text: str, name: str) -> bool:
    """By letters alone, so that "VoxCeleb2" and "vox_celeb" meet."""
    text, name = (re.sub(r"[\W\d_]", "", each.casefold()) for each in (text, name))
    return len(name) >= 3 and name in text
