"""The command line: read arguments, call one use case, render its result."""
