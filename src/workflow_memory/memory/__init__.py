"""Baselines, detectors, health and trends."""
