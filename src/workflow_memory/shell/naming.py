"""Telling names: for a variable, from where it stands and what it has held; for a task, from its steps."""

import re
from collections.abc import Collection, Iterable
from itertools import count

from workflow_memory.definitions.placeholders import variable_names
from workflow_memory.shell.words import SEPARATORS, is_redirect, name_of, split

_MAX_NAME_WORDS = 4
_AFTER_FLAG = {
    "git -m": "message",
    "git -am": "message",
    "git -b": "branch",
    "git -c": "branch",
    "git -d": "branch",
    "git -D": "branch",
    "hg -m": "message",
    "svn -m": "message",
    "docker -t": "image",
    "podman -t": "image",
    "kubectl -n": "namespace",
    "helm -n": "namespace",
    "pytest -k": "tests",
    "psql -d": "database",
    "-o": "output",
}
_OPERANDS = {
    "branch": "git checkout, git switch, git merge, git rebase, git push, git pull, git branch",
    "commit": "git cherry-pick, git revert, git reset",
    "tag": "git tag",
    "url": "git clone, curl, wget",
    "file": "git add, git rm, git restore, rm, touch, chmod, cp, mv",
    "dir": "cd, pushd, mkdir, rmdir",
    "host": "ssh, ping, mosh",
    "pid": "kill",
    "image": "docker push, docker pull, docker run, docker tag",
    "container": "docker stop, docker start, docker rm, docker exec, docker restart",
    "service": "systemctl start, systemctl stop, systemctl restart, systemctl reload",
    "package": "pip install, npm install, apt install, brew install, cargo add, uv add, yarn add",
    "database": "pg_dump, psql, createdb, dropdb, mysqldump",
    "target": "make",
}
_BY_COMMAND = {command: name for name, commands in _OPERANDS.items() for command in commands.split(", ")}
_BY_VALUE = {
    "url": r"\w+://\S+",
    "version": r"v?\d+(\.\d+)+\S*",
    "number": r"\d+",
    "environment": r"dev|development|test|qa|stage|staging|prod|production",
    "dir": r".*/",
    "file": r".*\.[A-Za-z]\w*",
    "host": r"[\w.@-]+:.*",
    "path": r".*/.*",
    "text": r".* .*",
}


def variable_name(words: list[str], place: int, values: list[str], taken: Collection[str]) -> str:
    """`words[place]` has held the `values`. A name that is taken gets a number."""
    start = max((n + 1 for n in range(place) if words[n] in SEPARATORS), default=0)
    name = _from_position(words[start:], place - start) or _from_values(values)
    if not variable_names(f"{{{{{name}}}}}"):  # a built-in placeholder has that name
        name += "_value"
    return _unused(name, taken)


def task_name(commands: Iterable[str]) -> str:
    """`git add`, `git commit` and `git push` make `git-add-commit-push`."""
    words = (re.sub(r"\.\w+$", "", word.rpartition("/")[2]) for command in commands for word in command.split())
    plain = dict.fromkeys(re.sub(r"[^A-Za-z0-9_]+", "-", word).strip("-_").lower()[:20] for word in words)
    return "-".join([word for word in plain if word][:_MAX_NAME_WORDS]) or "habit"


def step_ids(scripts: list[str]) -> list[str]:
    """Each step is named after its last command: `commit` for `git commit`."""
    ids: list[str] = []
    for script in scripts:
        words = split(script.rpartition(" || exit\n")[2])
        ids.append(_unused(task_name([re.sub(r"\{\{.*\}\}", "run", name_of(words)[-1])]), ids))
    return ids


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}{number}" if number > 1 else name for number in count(1))
    return next(candidate for candidate in numbered if candidate not in taken)


def _from_position(words: list[str], place: int) -> str | None:
    command, previous = name_of(words), words[place - 1] if place else ""
    if option := re.match(r"-*([A-Za-z][\w-]+)=", words[place]) or re.fullmatch(r"--([A-Za-z][\w-]+)", previous):
        return option[1].lower().replace("-", "_")[:40]
    if is_redirect(previous):
        return "output" if ">" in previous else "input"
    by_flag = _AFTER_FLAG.get(f"{command[0]} {previous}") or _AFTER_FLAG.get(previous)
    return by_flag or _BY_COMMAND.get(" ".join(command))


def _from_values(values: list[str]) -> str:
    fitting = (name for name, form in _BY_VALUE.items() if all(re.fullmatch(form, value) for value in set(values)))
    return next(fitting, "name")
