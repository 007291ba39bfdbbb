"""Gathers a benchmark's error rates into its tables."""

from listening.services.benchmark.benchmark_work import finish as run

__all__ = ["run"]
