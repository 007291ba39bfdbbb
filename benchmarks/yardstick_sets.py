"""Fixed trials on real speech, cut and rated by the yardstick in the folder that EARWITNESS_SHARED names."""

import os
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any


def shared() -> Path:
    return Path(
        os.environ.get("EARWITNESS_SHARED") or sys.exit("Set EARWITNESS_SHARED to the reference folder.")
    )


def _yardstick(*arguments: object) -> str:
    command = [sys.executable, shared() / "tools/yardstick.py", *arguments]
    return subprocess.check_output(list(map(str, command)), text=True)


def make(name: str, folder: Path) -> Path:
    """Cuts a set, and returns its list."""
    corpus = "speechocean" if name.startswith("ocean") else "librispeech"
    _yardstick("make", name, shared() / "corpora" / corpus, folder / name)
    return folder / name / "list.csv"


def rate(listed: Path, scores: str) -> dict[str, float]:
    """Each system's EER in per cent, from the text of a score file."""
    listed.with_name("scores.csv").write_text(scores, newline="")
    lines = _yardstick("rate", listed.with_name("key.csv"), listed.with_name("scores.csv")).splitlines()
    return {name: float(eer) for name, eer in (line.rsplit(maxsplit=1) for line in lines)}


def quietly(items: Sequence[Any], label: str) -> Iterable[Any]:
    return items
