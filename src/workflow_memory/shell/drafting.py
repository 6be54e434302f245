"""Writes a habit as a workflow that does what the typed commands did.

Typed commands share one shell, and steps do not. So a `cd` becomes `workdir` and an `export` becomes `env`, and from
the first command that changes the shell in any other way, such as `source`, the rest are one step.
"""

import os
import re
from collections.abc import Callable

from workflow_memory.core.text import counted, one_line
from workflow_memory.definitions.spec import StepSpec, VariableSpec, WorkflowSpec
from workflow_memory.shell import dialects
from workflow_memory.shell.looking import is_move
from workflow_memory.shell.naming import step_ids
from workflow_memory.shell.records import Suggestion, Variable
from workflow_memory.shell.secrets import with_secrets_named
from workflow_memory.shell.templates import literal
from workflow_memory.shell.words import SEPARATORS, is_assignment, program_places, split

_PLACEHOLDER = r"\{\{[\w-]+\}\}"


def draft(
    suggestion: Suggestion, workdir: str | None, is_installed: Callable[[str], bool]
) -> tuple[WorkflowSpec, list[str]]:
    """The workflow, and the comments to put above it."""
    commands, secrets = with_secrets_named([dialects.portable(step) for step in suggestion.steps])
    shell = dialects.shell_for(commands, suggestion.shell)
    spec = WorkflowSpec(
        description=suggestion.label,
        source="promoted",
        variables=[_variable(variable) for variable in suggestion.details],
        secrets=secrets,
        workdir=workdir,
        shell=shell,
        steps=[],
    )
    fitted = [dialects.fitted(command, suggestion.details, shell) for command in commands]
    if shell == dialects.FISH:
        spec.env = {name: f"{{{{{name}}}}}" for name in suggestion.variables}
    _lay_out(spec, fitted)
    return spec, _comments(suggestion, spec, _unknown_programs(commands, is_installed))


def _variable(variable: Variable) -> VariableSpec:
    examples = ", ".join(one_line(example, 30) for example in variable.examples)
    kind = "Shell words, such as" if variable.is_code else "Such as"
    return VariableSpec(name=variable.name, default=variable.default, description=f"{kind} {examples}")


def _lay_out(spec: WorkflowSpec, commands: list[str]) -> None:
    steps: list[StepSpec] = []
    here = StepSpec()  # the directory and the environment that the next step inherits
    visited: list[str | None] = []
    for number, command in enumerate(commands):
        words, is_last = split(command), number == len(commands) - 1
        if (target := _destination(words)) is not None and not is_last:
            visited.append(here.workdir)
            here.workdir = _joined(here.workdir, target)
        elif words == ["cd", "-"] and visited:
            visited[-1], here.workdir = here.workdir, visited[-1]
        elif (exported := _exported(words)) is not None and not is_last:
            (here.env if steps else spec.env).update(exported)
        elif not (dialects.only_passes_on_secrets(words, spec.secrets) and not is_last):
            rest = commands[number:] if dialects.changes_shell(words) else [command]
            steps.append(StepSpec(cmd=_script(rest), env=dict(here.env), workdir=here.workdir))
            if len(rest) > 1:
                break
    _finish(spec, steps)


def _finish(spec: WorkflowSpec, steps: list[StepSpec]) -> None:
    """Name the steps, and say only once a directory that they all share."""
    if steps[0].workdir and all(step.workdir == steps[0].workdir for step in steps):
        spec.workdir = _joined(spec.workdir, steps[0].workdir)
        for step in steps:
            step.workdir = None
    for step, step_id in zip(steps, step_ids([step.cmd or "" for step in steps]), strict=True):
        step.id = step_id
    spec.steps = list(steps)


def _destination(words: list[str]) -> str | None:
    """Where a plain `cd` goes, if `workdir` can say it."""
    if not is_move(words) or words[0] != "cd" or len(words) > 2 or words[-1].startswith("-"):
        return None
    target = re.sub(r"^\$(HOME\b|\{HOME\})", "~", words[1]) if words[1:] else "~"
    home = re.match(r"~(/|$)|", target)
    start = home[0] if home else ""
    path = _text(target[len(start) :])
    return None if path is None else start + path


def _joined(directory: str | None, target: str) -> str | None:
    if directory and not target.startswith("~"):
        target = os.path.join(directory, target)
    # `~/..` and `{{dir}}/..` must not cancel out.
    path = target if ".." in target and re.search(r"^~|\{\{", target) else os.path.normpath(target)
    return None if path == "." else path


def _exported(words: list[str]) -> dict[str, str] | None:
    """What a plain `export NAME=TEXT` sets."""
    if words[0] != "export" or len(words) < 2 or not all(map(is_assignment, words[1:])):
        return None
    values = {name: None if "~" in word else _text(word) for name, word in (each.split("=", 1) for each in words[1:])}
    texts = {name: value for name, value in values.items() if value is not None}
    return texts if len(texts) == len(values) else None


def _text(word: str) -> str | None:
    """A word's text with its placeholders, unless a shell would expand something in it."""
    placeholders = iter(re.findall(_PLACEHOLDER, word))
    text = literal(re.sub(_PLACEHOLDER, "\0", word))
    return None if text is None or "{{" in text else re.sub("\0", lambda _: next(placeholders), text)


def _script(commands: list[str]) -> str:
    """Each line stops the script if it fails, as a step would."""
    lines = []
    for command in commands[:-1]:
        last = split(command)[-1]
        ends_cleanly = last not in SEPARATORS and not last.startswith(("#", "<<"))
        lines.append(f"{command} || exit" if ends_cleanly else command)
    return "\n".join([*lines, commands[-1]]) + "\n" * bool(lines)


def _unknown_programs(commands: list[str], is_installed: Callable[[str], bool]) -> list[str]:
    programs = (words[place] for words in map(split, commands) for place in program_places(words))
    names = dict.fromkeys(name for name in programs if re.fullmatch(r"[\w.][\w.+-]*", name))
    return [name for name in names if name not in dialects.BUILT_IN and not is_installed(name)]


def _comments(suggestion: Suggestion, spec: WorkflowSpec, unknown: list[str]) -> list[str]:
    evidence = f"{counted(suggestion.count, 'time')} in {counted(suggestion.sessions, 'session')}"
    scripts = [step.cmd or "" for step in spec.steps if isinstance(step, StepSpec)]
    notes = {
        "As at the prompt, only the last command of a pipe or a list decides whether a step fails.": spec.shell,
        f"Set {', '.join(spec.secrets)} in the environment: what you typed there was not stored.": spec.secrets,
        "A value marked `raw` is read by the shell, so that globs, ~ and several words work in it.": any(
            variable.is_code for variable in suggestion.details
        ),
        "Check: you changed directory between the steps, but not always alike; set `workdir` if need be.": (
            suggestion.wanders
        ),
        "Check: what a step changes in its shell, such as the directory, ends with the run.": dialects.changes_shell(
            split(suggestion.steps[-1])
        ),
        "Check: a step starts a job with &, and the workflow does not wait for it.": any(
            "&" in split(script) for script in scripts
        ),
    }
    return [
        f"From your shell history, where you ran this {evidence}.",
        *(note for note, applies in notes.items() if applies),
        *(f"Check: `{name}` is not on PATH. If it is an alias or a shell function, spell it out." for name in unknown),
    ]
