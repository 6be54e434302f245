"""The history index, notes, the hint gate and the measured effect of hints."""
