"""The `workflow` command's entry point."""

import gc
import sys


def main() -> None:
    # Importing makes many objects and frees almost none, so looking for garbage meanwhile is wasted.
    gc.disable()
    from workflow_memory.cli.main import main as run_command

    sys.exit(run_command(sys.argv[1:]))


if __name__ == "__main__":
    main()
