"""Estimates as the text of table cells, with a numbered note for whatever is lacking."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from engine.stats.estimate import Estimate
from engine.stats.verdict import signed_points


@dataclass(frozen=True)
class Cell:
    text: str = ""
    interval: str = ""
    count: str = ""
    note: int = 0
    style: str = ""  # a CSS class
    span: int = 1


@dataclass(frozen=True)
class Row:
    name: str
    cells: Sequence[Cell]
    tags: Sequence[str] = ()
    style: str = ""
    note: int = 0


@dataclass
class ResultTable:
    name: str
    title: str
    columns: Sequence[str]
    rows: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def note(self, why: str) -> int:
        if why and why not in self.notes:
            self.notes.append(why)
        return self.notes.index(why) + 1 if why else 0

    def absent(self, why: str) -> Cell:
        return Cell("n/a", note=self.note(why), style="absent")

    def because(self, why: str) -> list[Cell]:
        """A reason in place of a whole row's figures."""
        return [Cell(why, style="absent prose", span=len(self.columns) - 1)]

    def percent(self, estimate: Estimate) -> Cell:
        if estimate.value is None:
            return self.absent(estimate.why)
        low, high = estimate.low, estimate.high
        return Cell(
            f"{estimate.value:.1%}",
            "" if low is None or high is None else f"{100 * low:.1f} to {100 * high:.1f}",
            _count(estimate),
            self.note(estimate.why),
        )

    def points(self, gap: Estimate) -> Cell:
        if gap.value is None:
            return self.absent(gap.why)
        if gap.low is None or gap.high is None:
            return Cell(signed_points(gap.value), note=self.note(gap.why))
        interval = f"{signed_points(gap.low)} to {signed_points(gap.high)}"
        return Cell(signed_points(gap.value), interval, style="" if gap.low <= 0 <= gap.high else "clear")

    def number(self, estimate: Estimate, digits: int = 2) -> Cell:
        if estimate.value is None:
            return self.absent(estimate.why)
        low, high = estimate.low, estimate.high
        interval = "" if low is None or high is None else f"{decimal(low, digits)} to {decimal(high, digits)}"
        return Cell(decimal(estimate.value, digits), interval, note=self.note(estimate.why))


def decimal(value: float, digits: int) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")


def _count(estimate: Estimate) -> str:
    if estimate.count is None or estimate.total is None:
        return ""
    return " of ".join(f"{n:,.1f}".removesuffix(".0") for n in (estimate.count, estimate.total))
