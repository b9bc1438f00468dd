"""Fitting, cross-validating and calibrating a classifier."""
