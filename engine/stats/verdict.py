"""The result in plain words."""

from dataclasses import dataclass

from engine.stats.analysis import Analysis
from engine.stats.sheets import MEASURES


@dataclass(frozen=True)
class Verdict:
    leader: str  # "machine", "listeners", or empty while the data cannot tell
    headline: str
    detail: str = ""


def signed_points(proportion: float) -> str:
    """A difference in percentage points, with its sign; a hair from zero keeps its side."""
    points = round(100 * proportion, 9)
    digits = 2 if 0 < abs(points) < 0.05 else 1
    return f"{points:+.{digits}f}".replace("-", "−") if points else "0.0"


def verdict(analysis: Analysis, system: str, measure: str) -> Verdict:
    """Who is ahead, by how much and with what interval, or that the data cannot tell."""
    people = "simulated listeners" if analysis.simulated else "listeners"
    if not analysis.listener_count:
        return Verdict("", "The data cannot tell yet: no listener's answers count so far.")
    gap, what = analysis.gap(system, measure), MEASURES[measure]
    if gap.value is None:
        return Verdict("", f"The data cannot tell yet how {system} compares.", gap.why)
    size = f"{abs(100 * gap.value):.1f} points"
    if abs(gap.value) < 1e-9:
        standing = f"{system} and the {people} are level in {what}"
    else:
        side = "above" if gap.value > 0 else "below"
        standing = f"{system} is {size} {side} the {people} in {what}"
    unsure = "The data cannot tell yet who is ahead."
    if gap.low is None or gap.high is None:
        return Verdict("", unsure, f"So far {standing}. {gap.why}")
    if gap.low <= 0 <= gap.high:
        limits = f"{signed_points(gap.low)} to {signed_points(gap.high)}"
        return Verdict("", unsure, f"{standing}, but the 95% interval, {limits}, includes zero.")
    near, far = (signed_points(limit)[1:] for limit in sorted((gap.low, gap.high), key=abs))
    margin = f"by {size} in {what} (95% interval {near} to {far})."
    if gap.value > 0:
        return Verdict("machine", f"{system} is ahead of the {people} {margin}")
    return Verdict("listeners", f"The {people} are ahead of {system} {margin}")


def scope(analysis: Analysis) -> list[str]:
    """What a reader must know about how far these results reach."""
    notes = []
    if analysis.listener_count and len(analysis.lineups) == 1:
        notes.append("With one lineup, the result holds for this set of enrolled voices only.")
    if unheard := len(analysis.arranged.lineups) - len(analysis.lineups):
        notes.append(
            f"{unheard} of the {len(analysis.arranged.lineups)} lineups "
            f"{'has' if unheard == 1 else 'have'} no answers that count, and "
            f"{'is' if unheard == 1 else 'are'} left out for the systems too."
        )
    if analysis.shares_speakers:
        notes.append("Some speakers are in several lineups. The intervals count each only once.")
    if analysis.missing_answers:
        notes.append(f"Missing answers ({analysis.missing_answers:,}) count neither way.")
    if analysis.simulated_left_out:
        notes.append(
            f"Simulated listeners ({analysis.simulated_left_out:,}) are left out, "
            "because they are never pooled with real ones."
        )
    return notes
