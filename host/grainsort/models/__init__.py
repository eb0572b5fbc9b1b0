"""Estimators, selection, validation and quantisation."""
