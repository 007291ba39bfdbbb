"""Stretches of one file that overlap: the same speech must not be both enrolled and tested."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from engine.corpora.listing import Entry, Listing, Reason
from engine.errors import InputError

MAX_AT_ONCE = 64


@dataclass
class Stretch:
    """An entry, and the part of it that is still its own."""

    entry: Entry
    start: float
    end: float
    rival: Entry | None = None

    def give_up(self, rival: Entry) -> None:
        """Keeps the longer of the parts before and after the rival."""
        rival_end = rival.end or math.inf
        if rival.start < self.end and self.start < rival_end:
            self.rival = rival
            if rival_end >= self.end or rival.start - self.start >= self.end - rival_end:
                self.end = rival.start
            else:
                self.start = rival_end


def trim(listing: Listing) -> None:
    """Shared time stays with the earlier stretch, or with neither if two speakers claim it.

    The entries of one file end up next to each other, in order of time.
    """
    files: dict[Path, list[Entry]] = {}
    for entry in listing.entries:
        files.setdefault(entry.path, []).append(entry)
    listing.entries, trimmed = [], 0
    for stretch in (each for entries in files.values() for each in _share_out(entries)):
        entry, rival = stretch.entry, stretch.rival
        if not rival:
            listing.entries.append(entry)
        elif stretch.start < stretch.end:
            end = None if stretch.end == math.inf else stretch.end
            listing.entries.append(replace(entry, start=stretch.start, end=end))
            trimmed += 1
        else:
            detail = f"Its sound is also listed as {rival.source}, for speaker {rival.speaker}."
            if rival.speaker != entry.speaker:
                detail += " Give each speaker their own channel, or their own start and end."
            listing.leave_out(entry.source, Reason.DUPLICATE, detail)
    if trimmed:
        listing.notes.append(f"Stretches that overlapped another in the same file were trimmed: {trimmed:,}.")


def _share_out(entries: list[Entry]) -> list[Stretch]:
    stretches = [Stretch(entry, entry.start, entry.end or math.inf) for entry in entries]
    stretches.sort(key=lambda each: (each.start, -each.end))
    running: list[Stretch] = []
    for later in stretches:
        running = [each for each in running if (each.entry.end or math.inf) > later.entry.start]
        if len(running) >= MAX_AT_ONCE:
            raise InputError(
                f"{later.entry.name} is listed more than {MAX_AT_ONCE} times for the same moment. "
                "Are the columns start and end missing?"
            )
        for earlier in running:
            channels = {earlier.entry.channel, later.entry.channel}
            if earlier.entry.speaker == later.entry.speaker:  # Also on two microphones at once.
                later.give_up(earlier.entry)
            elif len(channels) == 1 or None in channels:
                later.give_up(earlier.entry)
                earlier.give_up(later.entry)
        running.append(later)
    return stretches
