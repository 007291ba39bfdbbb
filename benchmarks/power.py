"""Prints the table of power and interval width in docs/planning.md."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from engine.stats.power import Plan, forecast
from engine.stats.simulation import Population

PLANS = [Plan(1, 11), Plan(1, 160), Plan(4, 10), Plan(4, 40), Plan(8, 5), Plan(8, 10), Plan(12, 5)]


def main() -> None:
    print("| Lineups × listeners each | Listeners | Power | Interval width, points |\n|---|---|---|---|")
    for plan in PLANS:
        (found,) = forecast([plan], Population(0.72, 0.82), 10, 10, studies=2000)
        design = f"{plan.lineups} × {plan.listeners_each}"
        print(f"| {design} | {plan.listeners} | {found.power:.0%} | {100 * found.width:.0f} |")


if __name__ == "__main__":
    main()
