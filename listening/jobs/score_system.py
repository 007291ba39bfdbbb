"""Runs one system on one lineup, or on the calibration speakers."""

from listening.services.machines.scoring import score as run

__all__ = ["run"]
