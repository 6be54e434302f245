"""Executes a definition and emits events. It knows nothing of memory."""
