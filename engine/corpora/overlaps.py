"""Stretches of one file that overlap: the same speech must not be both enrolled and tested."""

import itertools
import math
from dataclasses import replace

from engine.corpora.listing import Entry, Listing, Reason


def trim(listing: Listing) -> None:
    """Shared time stays with the earlier stretch, or with neither if two speakers claim it."""
    tracks: dict[object, list[Entry]] = {}
    for entry in listing.entries:
        tracks.setdefault(entry.path, []).append(entry)
    listing.entries = []
    trimmed = 0
    for entries in tracks.values():
        entries.sort(key=lambda entry: (entry.channel or 0, entry.start))
        for _, track in itertools.groupby(entries, key=lambda entry: entry.channel):
            trimmed += _add_track(listing, list(track))
    if trimmed:
        listing.notes.append(f"{trimmed} stretches overlapped another in the same file, and were trimmed.")


def _add_track(listing: Listing, track: list[Entry]) -> int:
    kept, trimmed = [track[0]], 0
    reach = track[0]  # As listed, the stretch that ends last so far.
    for entry in track[1:]:
        taken_until = reach.end or math.inf
        if entry.start >= taken_until:
            kept.append(reach := entry)
            continue
        last = kept[-1]
        if entry.speaker != last.speaker and last.start < entry.start < (last.end or math.inf):
            kept[-1] = replace(last, end=entry.start)
            trimmed += 1
        if (entry.end or math.inf) <= taken_until:
            detail = f"Its sound is already listed as {reach.source}, of speaker {reach.speaker}."
            listing.leave_out(entry.source, Reason.DUPLICATE, detail)
        else:
            kept.append(replace(reach := entry, start=taken_until))
            trimmed += 1
    listing.entries += kept
    return trimmed
