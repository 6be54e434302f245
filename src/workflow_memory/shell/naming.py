"""Telling names: for a variable, from where it stands and what it has held; for a task, from its steps."""

import re
from collections import Counter
from collections.abc import Iterable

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


def variable_name(words: list[str], place: int, values: list[str]) -> str:
    """`words[place]` has held the `values`."""
    start = max((n + 1 for n in range(place) if words[n] in SEPARATORS), default=0)
    name = _from_position(words[start:], place - start) or _from_values(values)
    is_built_in = not variable_names(f"{{{{{name}}}}}")
    return f"{name}_value" if is_built_in else name


def task_name(commands: Iterable[str]) -> str:
    """`git add`, `git commit` and `git push` make `git-add-commit-push`."""
    words = (re.sub(r"\.\w+$", "", word.rpartition("/")[2]) for command in commands for word in command.split())
    plain = dict.fromkeys(re.sub(r"[^A-Za-z0-9_]+", "-", word).strip("-_").lower()[:20] for word in words)
    return "-".join([word for word in plain if word][:_MAX_NAME_WORDS]) or "habit"


def step_ids(scripts: list[str]) -> list[str]:
    """Each step is named after its last command: `commit` for `git commit`."""
    names = (name_of(split(script.rpartition(" || exit\n")[2]))[-1] for script in scripts)
    return numbered(task_name([re.sub(r"\{\{.*\}\}", "run", name)]) for name in names)


def numbered(names: Iterable[str]) -> list[str]:
    """Each made unlike those before it: `file`, `file2`."""
    uses: Counter[str] = Counter()
    unique: dict[str, None] = {}
    for name in names:
        candidate = name
        while candidate in unique:
            uses[name] += 1
            candidate = f"{name}{uses[name] + 1}"
        unique[candidate] = None
    return list(unique)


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
