"""One step of a benchmark: some speakers' features, background models, or one system's scores."""

from listening.services.benchmark.benchmark_work import take_step as run

__all__ = ["run"]
