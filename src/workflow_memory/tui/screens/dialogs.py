"""Questions that are asked over a screen."""

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, TypeVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from workflow_memory.app.workspace import Workspace
from workflow_memory.tui import look
from workflow_memory.tui.live import Asking, LiveRun
from workflow_memory.tui.widgets.rows import Rows

if TYPE_CHECKING:
    from workflow_memory.tui.app import WorkflowApp

Answer = TypeVar("Answer")


class Dialog(ModalScreen[Answer]):
    app: "WorkflowApp"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, title: str, keys: str) -> None:
        super().__init__()
        self._frame = VerticalScroll(classes="dialog", can_focus=False)
        self._frame.border_title, self._frame.border_subtitle = look.text(title), look.text(keys)

    def compose(self) -> ComposeResult:
        with self._frame:
            yield from self.body()
            yield Static(id="mistake")

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def complain(self, message: str) -> None:
        mistake = self.query_one("#mistake", Static)
        mistake.update(look.text((f"✗ {message}", "red")))
        mistake.display = True
        mistake.scroll_visible()


def choices(name: str, offered: list[str], selected: str | None = None) -> Rows[str]:
    rows = Rows[str](name, lambda choice, _: look.text(" ", choice), str)
    rows.call_later(rows.show, offered, selected)
    return rows.add_class("choices")


class Confirm(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y", "dismiss(True)"), Binding("n", "dismiss(False)")]

    def __init__(self, question: str) -> None:
        super().__init__("Confirm", "y yes · n no")
        self.question = question

    def body(self) -> ComposeResult:
        yield Static(look.text(self.question), classes="question")
        yield choices("answer", ["yes", "no"], "no")

    def on_rows_chosen(self) -> None:
        self.dismiss(self.query_one(Rows).current == "yes")


class Prompt(Dialog[str]):
    """Asks for a line and hands it to a use case. If that refuses, the text stays there to be mended."""

    def __init__(self, title: str, question: str, use_case: Callable[[Workspace, str], object]) -> None:
        super().__init__(title, "enter save · esc cancel")
        self._question, self._use_case = question, use_case
        self._saving = False

    def body(self) -> ComposeResult:
        yield Static(look.text(self._question))
        yield Input()

    @work
    async def on_input_submitted(self, event: Input.Submitted) -> None:
        if self._saving:
            return
        self._saving = True
        with self.app.explaining(self.complain):
            await self.app.consult(lambda workspace: self._use_case(workspace, event.value))
            self.dismiss(event.value)
            return
        self._saving = False


class Checkpoint(Dialog[None]):
    """Escape puts the question aside, to read the output first: no answer is ever given by closing it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "answer('yes')"),
        Binding("n", "answer('no')"),
        Binding("x", "cancel"),
    ]

    def __init__(self, live: LiveRun, asking: Asking) -> None:
        super().__init__(f"{live.task.name} asks", "enter answer · esc see the output · x cancel the run")
        self._live, self._asking = live, asking

    def body(self) -> ComposeResult:
        question = self._asking.question
        yield Static(look.text(question.text.strip()), classes="question")
        if question.choices:
            yield choices("answer", question.choices, question.default or "no")
        if question.open_ended or not question.choices:
            yield Input(password=question.hidden)

    def on_mount(self) -> None:
        self.set_interval(0.1, self._close_if_over)

    @on(Rows.Chosen)
    @on(Input.Submitted)
    def _answer(self, event: Rows.Chosen | Input.Submitted) -> None:
        self._asking.answer = event.value if isinstance(event, Input.Submitted) else self.query_one(Rows).current
        self._close_if_over()

    def action_answer(self, choice: str) -> None:
        if choice in self._asking.question.choices:
            self._asking.answer = choice
            self._close_if_over()

    def action_cancel(self) -> None:
        self._live.stop.request()

    def _close_if_over(self) -> None:
        if self.is_active and (self._asking.answer is not None or self._live.asking is not self._asking):
            self.dismiss()
