"""Prompt hooks, history importers and the habit miner."""
