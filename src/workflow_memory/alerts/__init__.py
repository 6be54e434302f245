"""Missed runs, notifications and Prometheus metrics."""
