"""Chooses a benchmark's speakers, and queues its steps."""

from listening.services.benchmark.benchmark_work import plan_jobs as run

__all__ = ["run"]
