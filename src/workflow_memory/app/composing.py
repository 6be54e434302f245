"""Saves what was filled into the workflow editor: a new workflow, or a suggestion's draft as it was edited."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from workflow_memory.app.authoring import new_task_path, save_new, spec_of_commands
from workflow_memory.app.plan_saving import check_new_name
from workflow_memory.app.promotion import Draft, draft_for, promote
from workflow_memory.app.workspace import Workspace
from workflow_memory.core.errors import FileMistake, InvalidInput
from workflow_memory.definitions.placeholders import variable_names
from workflow_memory.definitions.spec import StepSpec, VariableSpec, WorkflowSpec
from workflow_memory.definitions.writing import to_yaml


class Form(Struct):
    name: str
    description: str
    personal: bool
    steps: list[StepSpec]  # a draft's keep their `workdir` and `env`, however they are edited and moved


def form_for(workspace: Workspace, draft: Draft | None) -> Form:
    if draft is None:
        return Form("", "", workspace.project is None, [StepSpec(cmd="")])
    steps = [StepSpec(cmd=step) if isinstance(step, str) else step for step in draft.spec.steps]
    return Form(draft.name, draft.spec.description, draft.root is None, steps)


def project_for(workspace: Workspace, draft: Draft | None) -> Path | None:
    """The project that the workflow could be saved in: the habit's, or else this one."""
    return draft.root if draft and draft.root else workspace.project.root if workspace.project else None


def save_form(workspace: Workspace, form: Form, draft: Draft | None) -> Path:
    """Steps that were left empty are dropped."""
    steps = [step for step in form.steps if (step.cmd or "").strip()]
    if not form.name:
        raise InvalidInput("the workflow needs a name, such as backup/db")
    if not steps:
        raise InvalidInput("the workflow needs at least one step")
    check_new_name(workspace, form.name)
    try:
        if draft:
            return promote(workspace, _edited(workspace, draft, replace(form, steps=steps)), form.name)
        path = new_task_path(workspace, form.name, personal=form.personal)
        save_new(path, to_yaml(spec_of_commands([step.cmd or "" for step in steps], form.description)))
    except FileMistake as mistake:
        raise InvalidInput(mistake.cause) from None  # its line is in a file that nobody has seen
    return path


def _edited(workspace: Workspace, original: Draft, form: Form) -> Draft:
    """It is drafted afresh, since where it is kept decides how it names its directory."""
    draft = draft_for(workspace, original.suggestion, personal=form.personal)
    draft.root = None if form.personal else project_for(workspace, draft)
    draft.spec.description, draft.spec.steps = form.description, [*form.steps]
    draft.spec.variables = _variables(draft.spec, form.steps)
    return draft


def _variables(spec: WorkflowSpec, steps: list[StepSpec]) -> list[str | VariableSpec]:
    """One for each placeholder that is now there, with the draft's default and examples where it had them."""
    drafted = {variable.name: variable for variable in spec.variables if isinstance(variable, VariableSpec)}
    env = spec.env | {name: value for step in steps for name, value in step.env.items()}
    templates = [spec.workdir, *env.values(), *(part for step in steps for part in (step.workdir, step.cmd))]
    names = variable_names("\n".join(template for template in templates if isinstance(template, str)))
    provided = {*env, *spec.secrets} - set(drafted)
    return [drafted.get(name) or VariableSpec(name=name) for name in names if name not in provided]
