"""A mistake in a definition, raised where its line is known and its file is not."""


class Mistake(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line, self.cause = line, cause
