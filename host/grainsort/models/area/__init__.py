"""Searches for the cheapest Program that is nearly as accurate as a float model."""

from grainsort.models.area.distillation import Teacher
from grainsort.models.area.search import Frontier, SmallCore, search

__all__ = ["Frontier", "SmallCore", "Teacher", "search"]
