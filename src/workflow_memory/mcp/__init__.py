"""The front end for coding agents, over the Model Context Protocol."""
