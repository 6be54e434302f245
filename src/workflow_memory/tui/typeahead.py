"""Keys that are typed ahead. Textual gives a key to whatever has the focus on arrival, and so loses `db` of `/db`."""

import asyncio
from contextlib import suppress

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

_PATIENCE_SECONDS = 1.0  # a widget that is removed meanwhile never answers


class TypeAhead(App[None]):
    """An app that takes each key once the one before it has had its effect."""

    def __init__(self, *, ansi_color: bool) -> None:
        super().__init__(ansi_color=ansi_color)
        self._typed: asyncio.Queue[events.Event] = asyncio.Queue()

    def on_mount(self) -> None:
        self.run_worker(self._pass_keys_on())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self._typed.put_nowait(event)
        else:
            await super().on_event(event)

    async def _pass_keys_on(self) -> None:
        while True:
            self.call_later(super().on_event, await self._typed.get())
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    await self._settle()

    async def _settle(self) -> None:
        """A key bubbles up from the focus, and so does the message that it causes. Either may move the focus."""
        await _caught_up(self)
        calm = 0
        while calm < 2 and self.screen_stack:
            target = self.focused or self.screen
            for node in target.ancestors_with_self:
                await _caught_up(node)
            calm = calm + 1 if self.screen_stack and target is (self.focused or self.screen) else 0


async def _caught_up(node: MessagePump) -> None:
    done = asyncio.Event()
    if node.call_later(done.set):
        await done.wait()
