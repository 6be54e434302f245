"""`run --resume`: what a new run may take over from the one that failed."""

from msgspec import Struct
from msgspec.structs import replace

from workflow_memory.app.intake import take_in
from workflow_memory.app.tasks import Task
from workflow_memory.app.workspace import Workspace
from workflow_memory.core.errors import InvalidInput
from workflow_memory.core.records import Run, StepResult
from workflow_memory.core.redaction import MASK
from workflow_memory.core.text import counted
from workflow_memory.definitions.model import Definition
from workflow_memory.store import runs


class Resumption(Struct):
    run: Run
    variables: dict[str, str]
    carried: dict[str, StepResult]


def resumption(workspace: Workspace, task: Task, given: dict[str, str]) -> Resumption:
    take_in(workspace)
    condition, values = runs.of_task(task.key)
    clause = f"WHERE {condition} AND host_id = ? AND origin != 'import' ORDER BY seq DESC LIMIT 1"
    earlier = next(iter(runs.select(workspace.store, clause, *values, workspace.store.host_id)), None)
    if earlier is None or earlier.status == "success":
        raise InvalidInput(f"nothing to resume: '{task.name}' {'succeeded last time' if earlier else 'has not run'}")
    carried = _finished_steps(earlier, task.definition)
    _refuse_masked_outputs(task.definition, carried)
    declared = {variable.name for variable in task.definition.variables}
    kept = {name: value for name, value in earlier.variables.items() if name in declared or task.definition.is_script}
    if masked := [name for name, value in kept.items() if MASK in value and name not in given]:
        again = " ".join(f"{name}=VALUE" for name in masked)
        raise InvalidInput(f"cannot resume with {counted(len(masked), 'masked variable')}; pass {again} again")
    return Resumption(earlier, kept | given, carried)


def _finished_steps(earlier: Run, definition: Definition) -> dict[str, StepResult]:
    """A step that reads a status, such as a rollback, is judged anew, since that status may now differ."""
    steps = {step.id: step for step in definition.steps}
    carried = {}
    for result in earlier.steps:
        step = steps.get(result.id)
        if result.cleanup or result.status != "success" or (step and step.reads_status):
            continue
        if step is None or step.hash != result.definition_hash:
            raise InvalidInput(f"cannot resume: step '{result.id}' has changed since it ran; run without --resume")
        carried[result.id] = replace(result, resumed=True, log=None, output_tail="", fingerprint=None)
    return carried


def _refuse_masked_outputs(definition: Definition, carried: dict[str, StepResult]) -> None:
    masked = {f"{step.id}.{name}" for step in carried.values() for name, value in step.outputs.items() if MASK in value}
    for step in definition.all_steps:
        used = [slot.name for template in step.templates() for slot in template.slots if slot.name in masked]
        if used and step.id not in carried:
            raise InvalidInput(
                f"cannot resume: step '{step.id}' needs {{{{{used[0]}}}}}, which was masked as a secret when it was "
                "stored; run without --resume"
            )
