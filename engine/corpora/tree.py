"""The files below a folder, and the way from a listed path to one of them."""

import os
from functools import cached_property
from pathlib import Path, PureWindowsPath

from engine.corpora.listing import LeftOut, Reason, as_text, check_count

LITTER = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "@eadir"}


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in LITTER


class Tree:
    """An `unpacked` tree came from an archive. It holds no links, and no listed path may leave it."""

    def __init__(self, root: Path, *, unpacked: bool = False) -> None:
        self.root = root.resolve()
        self.unpacked = unpacked
        self.left_out: list[LeftOut] = []
        self._folded: dict[Path, dict[str, list[str]]] = {}

    @cached_property
    def files(self) -> list[Path]:
        files: list[Path] = []
        seen: dict[str, Path] = {}
        for name, folders, names in os.walk(self.root, onerror=self._unreadable, followlinks=True):
            folder = Path(name)
            first = seen.setdefault(os.path.realpath(folder), folder)
            if first != folder:
                detail = f"The same folder as {self.name(first)}, through a link."
                self.left_out.append(LeftOut(self.name(folder), Reason.DUPLICATE, detail))
                folders.clear()
                continue
            folders[:] = sorted(each for each in folders if not is_litter(each))
            files += [folder / each for each in sorted(names) if not is_litter(each)]
            check_count(max(len(files), len(seen)))
        return files

    def name(self, path: Path) -> str:
        return as_text(path.relative_to(self.root).as_posix())

    def topmost(self, *names: str) -> list[Path]:
        """The files with one of these names, in any letter case, that lie nearest the root."""
        found = [path for path in self.files if path.name.lower() in names]
        depth = min((len(path.parts) for path in found), default=0)
        return [path for path in found if len(path.parts) == depth]

    def upwards(self, folder: Path) -> list[Path]:
        """The folder and the three above it, where corpora keep their lists."""
        return [each for each in (folder, *folder.parents[:3]) if self._allows(each)]

    def find(self, listed: str, *folders: Path) -> Path | LeftOut:
        """The file that a list means, looked for from each folder in turn."""
        paths = [Path(os.path.normpath(folder / listed)) for folder in folders]
        allowed = [path for path in paths if self._allows(path)]
        if not allowed or (self.unpacked and PureWindowsPath(listed).anchor):
            return LeftOut(
                listed, Reason.OUTSIDE, "Give its path from the list's folder, within the archive."
            )
        for path in allowed:
            if found := self._respelled(path):
                return found
        return LeftOut(listed, Reason.MISSING, "There is no such file. Paths count from the list's folder.")

    def _allows(self, path: Path) -> bool:
        return not self.unpacked or path.is_relative_to(self.root)

    def _respelled(self, path: Path) -> Path | None:
        """Windows and macOS ignore letter case and how accents are encoded, so lists made there do too."""
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
            return path
        if path.parent == path or len(path.parts) > 100 or not (folder := self._respelled(path.parent)):
            return None
        if folder not in self._folded:
            self._folded[folder] = {}
            _, folders, names = next(os.walk(folder), ("", [], []))
            for name in folders + names:
                self._folded[folder].setdefault(as_text(name).casefold(), []).append(name)
        matches = self._folded[folder].get(as_text(path.name).casefold(), [])
        return folder / matches[0] if len(matches) == 1 else None

    def _unreadable(self, error: OSError) -> None:
        detail = f"The folder cannot be opened: {error.strerror}."
        self.left_out.append(LeftOut(self.name(Path(error.filename)), Reason.UNREADABLE, detail))
