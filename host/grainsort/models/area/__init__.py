"""Searches for the cheapest Program that is nearly as accurate as a float model."""

from grainsort.models.area.cost import estimate_luts
from grainsort.models.area.lessons import Teacher
from grainsort.models.area.search import Design, Frontier, search

__all__ = ["Design", "Frontier", "Teacher", "estimate_luts", "search"]
