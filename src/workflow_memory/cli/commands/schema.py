"""Print the JSON Schema of workflow files, for an editor to complete and check them with.

Examples:
  workflow schema > workflow.schema.json
"""

from argparse import ArgumentParser, Namespace

from workflow_memory.app.workspace import Workspace
from workflow_memory.cli.arguments import add_json
from workflow_memory.cli.output import show_json
from workflow_memory.definitions.spec import json_schema


def configure(parser: ArgumentParser) -> None:
    add_json(parser)


def main(args: Namespace, workspace: Workspace) -> int:
    show_json(json_schema())
    return 0
