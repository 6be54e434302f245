"""Show what is usual for a task: the whole run, each step and each captured number, over the last 50 successes.

Examples:
  workflow memory baseline backup/db
  workflow memory baseline backup/db --json
"""

from argparse import ArgumentParser, Namespace
from itertools import groupby

from workflow_memory.app.baselines import Baseline, task_baselines
from workflow_memory.app.workspace import Workspace
from workflow_memory.cli import output
from workflow_memory.cli.arguments import add_json, add_task
from workflow_memory.cli.tables import Cell, show_table
from workflow_memory.core.charts import sparkline
from workflow_memory.memory.quantities import format_metric
from workflow_memory.memory.series import DURATION, MIN_HISTORY

SHOWN_VALUES = 16


def configure(parser: ArgumentParser) -> None:
    add_task(parser)
    add_json(parser)


def main(args: Namespace, workspace: Workspace) -> int:
    baselines = task_baselines(workspace, args.task)
    if args.json:
        output.show_json(baselines)
        return 0
    if not baselines:
        output.say(f"'{args.task}' has no baseline yet: it takes {MIN_HISTORY} successful runs.")
    several_scopes = len({baseline.scope for baseline in baselines}) > 1
    for place, ((scope, variant), rows) in enumerate(groupby(baselines, lambda row: (row.scope, row.variant))):
        if title := " ".join(filter(None, [scope if several_scopes else "", variant])):
            output.show("\n" if place else "", (title, "cyan"))
        show_table(["STEP~", "METRIC~", ">RUNS", ">MEDIAN", ">MAD", ">MIN", ">P95", ">MAX", "RECENT"], map(_row, rows))
    return 0


def _row(baseline: Baseline) -> list[Cell]:
    figures = (baseline.median, baseline.mad, baseline.min, baseline.p95, baseline.max)
    return [
        baseline.step or ("(whole run)", "bold"),
        "duration" if baseline.metric == DURATION else baseline.metric,
        str(baseline.count),
        *(format_metric(figure, baseline.metric) for figure in figures),
        (f"learning, {baseline.count} of {MIN_HISTORY}", "dim")
        if baseline.learning
        else sparkline(baseline.values[-SHOWN_VALUES:]),
    ]
