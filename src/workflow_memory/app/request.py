"""Resolves a request to run a task into the record to keep and the job to execute."""

import os
from functools import partial
from pathlib import Path
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from workflow_memory.app import preflight
from workflow_memory.app.tasks import Task
from workflow_memory.app.workspace import Workspace
from workflow_memory.core.ids import new_run_id
from workflow_memory.core.records import Run, StepResult
from workflow_memory.core.redaction import names_a_secret
from workflow_memory.core.times import now
from workflow_memory.definitions.loading import written_secrets
from workflow_memory.definitions.model import Variable
from workflow_memory.runner.events import Frontend, Question
from workflow_memory.runner.job import Job
from workflow_memory.runner.stopping import Stop

SECRET_NAMES = "WORKFLOW_SECRETS"  # names whose values are masked; it also reaches a `workflow` inside a step
_MIN_GUESSED_SECRET = 6  # masking every "1" in the output because of `token=1` would help nobody


class Caller(Struct):
    """What a called task inherits."""

    env: dict[str, str]
    cwd: Path
    secrets: list[str]


class Request(Struct, kw_only=True):
    variables: dict[str, str] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    goal: str | None = None
    origin: Literal["run", "exec", "plan"] = "run"
    resume: bool = False
    jobs: int | None = None
    keep_going: bool = False
    timeout: float | None = None
    keep_output: bool = True
    caller: Caller | None = None


def resolve(workspace: Workspace, task: Task, request: Request, frontend: Frontend, stop: Stop) -> tuple[Run, Job]:
    """Raises for any mistake in the call. It executes nothing, unless a person is there to be offered choices."""
    for each in (task, *preflight.check_calls(workspace, task)):
        for mistake in preflight.unknown_agents(workspace, each.definition):
            raise mistake
    resumed_from, carried = None, dict[str, StepResult]()
    if request.resume:
        from workflow_memory.app.resume import resumption

        earlier = resumption(workspace, task, request.variables)
        request = replace(request, variables=earlier.variables, goal=request.goal or earlier.run.goal)
        resumed_from, carried = earlier.run.run_id, earlier.carried
    ask = partial(_ask, workspace, task, request.variables, frontend, stop)
    request = replace(request, variables=preflight.settle_variables(task, request.variables, ask))
    preflight.check_values(task.definition, request.variables)
    run = _new_run(task, request, resumed_from)
    return run, _job(workspace, task, request, run.run_id, carried)


def _ask(
    workspace: Workspace, task: Task, given: dict[str, str], frontend: Frontend, stop: Stop, variable: Variable
) -> str | None:
    if not frontend.wiring.person:
        return None
    text = f"{variable.name} ({variable.description})" if variable.description else variable.name
    hidden = variable.name in task.definition.secrets or names_a_secret(variable.name)
    choices = preflight.choices_for(workspace, task, variable, given)
    answer = frontend.ask(Question(text, choices, open_ended=True, hidden=hidden), stop)
    if stop.reason:
        raise KeyboardInterrupt
    return answer


def _new_run(task: Task, request: Request, resumed_from: str | None) -> Run:
    definition, variables, started_at = task.definition, request.variables, now()
    return Run(
        run_id=new_run_id(started_at),
        task=task.name,
        project=task.key.project,
        status="running",
        started_at=started_at,
        origin=request.origin,
        goal=request.goal,
        variables=variables,
        variant=" ".join(f"{v.name}={variables.get(v.name, '')}" for v in definition.variables if v.baseline),
        command=definition.text if request.origin == "exec" else None,
        parent_run_id=(request.caller.env if request.caller else os.environ).get("WORKFLOW_RUN_ID") or None,
        resumed_from=resumed_from,
        definition_hash=definition.hash,
        overdue_ms=definition.overdue_ms,
    )


def _job(workspace: Workspace, task: Task, request: Request, run_id: str, carried: dict[str, StepResult]) -> Job:
    definition, variables = task.definition, request.variables
    caller = request.caller or Caller(dict(os.environ), workspace.cwd, [])
    env = caller.env | (variables if definition.is_script else {})
    names = list(dict.fromkeys([*definition.secrets, *env.get(SECRET_NAMES, "").replace(",", " ").split()]))
    given = request.env | variables
    declared = {name: value for name, value in (env | given).items() if name in names}
    guessed = [value for name, value in given.items() if names_a_secret(name) and len(value) >= _MIN_GUESSED_SECRET]
    return Job(
        run_id=run_id,
        definition=definition,
        cwd=str(task.runs_in or caller.cwd),
        values=preflight.built_in_values(request.goal) | declared | variables,
        env=env | ({SECRET_NAMES: " ".join(names)} if names else {}),
        overrides=request.env,
        secrets=[*caller.secrets, *written_secrets(definition), *declared.values(), *guessed],
        jobs=request.jobs or definition.jobs,
        keep_going=request.keep_going,
        timeout=request.timeout,
        carried=carried,
        passthrough=request.origin == "exec",
    )
