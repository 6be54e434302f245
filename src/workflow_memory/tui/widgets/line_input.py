"""A field for one line of text."""

from textual.events import Paste
from textual.widgets import Input

from workflow_memory.core.text import plain


class LineInput(Input):
    def on_paste(self, event: Paste) -> None:
        """Textual would keep only the first line, and pass its control sequences on to the terminal."""
        event.prevent_default().stop()
        self.replace(plain(" ".join(event.text.splitlines())), *self.selection)
