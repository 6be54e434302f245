"""Print the script that completes commands, flags and task names in your shell.

Examples:
  eval "$(workflow completions bash)"      # in ~/.bashrc; likewise for zsh, after compinit
  workflow completions fish > ~/.config/fish/completions/workflow.fish
"""

import sys
from argparse import ArgumentParser, Namespace

from argcomplete.shell_integration import shellcode

from workflow_memory.app.workspace import Workspace


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=["bash", "zsh", "fish"])


def main(args: Namespace, workspace: Workspace) -> int:
    sys.stdout.write(shellcode(["workflow"], shell=args.shell))
    return 0
