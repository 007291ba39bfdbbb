"""Trains the background models that a study's systems share."""

from listening.services.machines.scoring import prepare as run

__all__ = ["run"]
