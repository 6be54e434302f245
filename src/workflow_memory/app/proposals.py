"""The two planners. Each proposes a saved workflow, or new commands, or nothing."""

from typing import Literal

from msgspec import Struct, field

from workflow_memory.app.plan_context import build_context
from workflow_memory.app.workspace import Workspace
from workflow_memory.core.text import one_line
from workflow_memory.planner.matching import Candidate, choose, close_ones
from workflow_memory.planner.prompt import write_prompt
from workflow_memory.planner.reply import NoAnswer, new_commands, read_reply, reply_schema

Planner = Literal["ollama", "offline"]


class Proposal(Struct):
    planner: Planner
    explanation: str
    workflow: str | None = None
    variables: dict[str, str] = field(default_factory=dict)  # that a model filled in
    commands: list[str] = field(default_factory=list)  # that a model wrote
    guessed: bool = False  # a model chose a workflow that does not match closely


def propose_offline(ranked: list[Candidate]) -> Proposal:
    if chosen := choose(ranked):
        return Proposal("offline", f"The workflow '{chosen.task}' closely matches the intent.", chosen.task)
    if close_ones(ranked):
        return Proposal("offline", "Several workflows match equally well; say which one you mean.")
    if ranked:
        return Proposal("offline", "Nothing matches closely.")
    return Proposal("offline", "Nothing matches closely: there are no workflows here. `workflow new` creates one.")


def propose_with_model(workspace: Workspace, intent: str, ranked: list[Candidate], model: str) -> Proposal:
    """Small models copy commands badly, so where workflows match closely, a model only picks one and fills it in."""
    from workflow_memory.planner.server import ask

    close = close_ones(ranked)
    offered = close or [workflow for workflow, _ in ranked]
    prompt = write_prompt(build_context(workspace, intent, ranked))
    reply = read_reply(ask(workspace.config.planner, model, prompt, reply_schema(offered, may_write=not close)))
    if named := next((workflow for workflow in offered if workflow.task == reply.workflow), None):
        explanation = reply.explanation or f"The model chose the workflow '{named.task}'."
        return Proposal("ollama", explanation, named.task, reply.values_for(named.variables), guessed=not close)
    if reply.workflow and all(workflow.task != reply.workflow for workflow, _ in ranked):
        raise NoAnswer(f"the model named a workflow that it was not offered: '{one_line(reply.workflow, 60)}'")
    if close and (reply.workflow or reply.steps):
        best = close[0]
        explanation = f"The workflow '{best.task}' closely matches the intent, so it replaces what the model proposed."
        return Proposal("ollama", explanation, best.task, reply.values_for(best.variables))
    return Proposal("ollama", reply.explanation or "The model wrote these commands.", commands=new_commands(reply))
