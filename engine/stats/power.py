"""What a design can show, found by simulating studies and applying the dashboard's interval."""

from dataclasses import dataclass

import numpy as np

from engine.stats.intervals import gap_interval
from engine.stats.simulation import Population, simulate_marks


@dataclass(frozen=True)
class Plan:
    lineups: int
    listeners_each: int
    enrolled: int = 10
    outsiders: int = 10


@dataclass(frozen=True)
class Forecast:
    power: float  # the share of studies whose interval excludes 0 on the side of the true gap
    width: float  # the mean distance between the interval's limits
    studies: int


def forecast(plan: Plan, population: Population, studies: int, seed: int = 0) -> Forecast:
    rng = np.random.default_rng(seed)
    listeners = [plan.listeners_each] * plan.lineups
    intervals = [
        gap_interval(*simulate_marks(rng, listeners, population, plan.enrolled, plan.outsiders))
        for _ in range(studies)
    ]
    low, high = np.array([(interval.low, interval.high) for interval in intervals]).T
    found = low > 0 if population.machine_accuracy > population.listener_accuracy else high < 0
    return Forecast(float(found.mean()), float((high - low).mean()), studies)
