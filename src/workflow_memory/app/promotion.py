"""Turns a suggestion into a workflow file."""

import os
import shutil
from pathlib import Path

from msgspec import Struct

from workflow_memory.app.authoring import new_task_path, save_new
from workflow_memory.app.suggestions import mark_accepted
from workflow_memory.app.workspace import Workspace
from workflow_memory.core.errors import InvalidInput
from workflow_memory.core.project import find_project
from workflow_memory.definitions.placeholders import escape
from workflow_memory.definitions.spec import WorkflowSpec
from workflow_memory.definitions.writing import to_yaml
from workflow_memory.shell import drafting
from workflow_memory.shell.naming import task_name
from workflow_memory.shell.records import Suggestion


class Draft(Struct):
    suggestion: Suggestion
    name: str  # a proposal, free if possible
    spec: WorkflowSpec
    comments: list[str]
    root: Path | None  # the project into whose `.workflow/` it goes; None for a personal task

    @property
    def text(self) -> str:
        return to_yaml(self.spec, self.comments)


def draft_for(workspace: Workspace, suggestion: Suggestion, *, personal: bool = False) -> Draft:
    """A habit of one project goes into that project, unless it is to be `personal`."""
    place, start = suggestion.project_root, suggestion.start_dir
    project = find_project(Path(place)) if place and os.path.isdir(place) else None
    root = project.root if project and not personal else None
    spec, comments = drafting.draft(suggestion, start and escape(start), lambda name: bool(shutil.which(name)))
    spec.workdir = spec.workdir and _portable(spec.workdir, root)
    if place and not root:
        spec.project_root = place
    if place and not os.path.isdir(place):
        comments.append(f"Check: you ran this in {place}, which is not there now.")
    elif root and not start:
        comments.append("Check: you ran this in several of the project's folders, and the task runs in its root.")
    return Draft(suggestion, _free_name(workspace, task_name(suggestion.steps), root), spec, comments, root)


def path_for(workspace: Workspace, draft: Draft, name: str) -> Path:
    """Where the draft would be saved under that name, which must be free."""
    return new_task_path(workspace, name, personal=draft.root is None, root=draft.root)


def promote(workspace: Workspace, draft: Draft, name: str, text: str | None = None) -> Path:
    """Save the draft, or the `text` that the user made of it. The suggestion then never comes back."""
    path = path_for(workspace, draft, name)
    save_new(path, draft.text if text is None else text)
    mark_accepted(workspace, draft.suggestion)
    return path


def draft_file(workspace: Workspace, draft: Draft) -> tuple[Path, bool]:
    """A file to edit the draft in, and whether it holds edits from an attempt that was not saved."""
    path = workspace.store.folder("drafts") / f"{draft.suggestion.id}.yaml"
    if path.exists():
        return path, True
    path.write_text(draft.text, encoding="utf-8")
    return path, False


def _free_name(workspace: Workspace, base: str, root: Path | None) -> str:
    for name in (base, *(f"{base}-{number}" for number in range(2, 100))):
        try:
            new_task_path(workspace, name, personal=True)  # a project's task would hide a personal one
            new_task_path(workspace, name, personal=False, root=root)
        except InvalidInput:
            continue
        return name
    return base


def _portable(directory: str, root: Path | None) -> str | None:
    """From the project's root or from home where it can be, so that the file also works in a clone."""
    path, home = Path(os.path.expanduser(directory)), Path.home()
    if root and path.is_absolute() and (real := Path(os.path.realpath(path))).is_relative_to(root):
        return None if real == root else str(real.relative_to(root))
    return str("~" / path.relative_to(home)) if path.is_relative_to(home) else directory
