"""Searches for the cheapest Program that is nearly as accurate as a float model."""

from grainsort.models.area.distillation import Teacher
from grainsort.models.area.jury import teacher_of
from grainsort.models.area.search import Frontier, search
from grainsort.models.area.shortlist import SmallCore

__all__ = ["Frontier", "SmallCore", "Teacher", "search", "teacher_of"]
