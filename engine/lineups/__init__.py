"""The seeded draw of a study's speakers into lineups and development pools."""

from engine.lineups.design import Candidate, Design, Draw, Fitness, Place
from engine.lineups.drawing import draw
from engine.lineups.substitution import substitute

__all__ = ["Candidate", "Design", "Draw", "Fitness", "Place", "draw", "substitute"]
