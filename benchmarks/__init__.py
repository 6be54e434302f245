"""Reproduces every published figure. Each module has `measure(data)`, which yields `Figure`s."""
