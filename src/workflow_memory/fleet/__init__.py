"""Shared history in PostgreSQL."""
