"""A command runner that remembers."""
