"""Cameras, their calibrations and regions, and what watching them gives."""
