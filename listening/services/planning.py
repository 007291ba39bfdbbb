"""The power planner."""

from functools import lru_cache

from engine.stats.power import Plan, forecast
from engine.stats.simulation import Population


@lru_cache(maxsize=256)
def power_of(lineups: int, listeners_each: int, enrolled: int, outsiders: int, gap: float) -> float:
    plan = Plan(lineups, listeners_each, enrolled, outsiders)
    return forecast(plan, Population(machine_accuracy=0.72 + gap), max(400 // lineups, 30)).power
