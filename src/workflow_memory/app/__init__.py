"""Use cases, one module each. This is the only place where features meet."""
