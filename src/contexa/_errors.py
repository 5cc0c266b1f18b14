"""Each error is also the built-in type that contexa 1.1.2 raises in the same situation."""


class ContexaError(Exception):
    """A call was refused. The message says why, and what to do next."""


class NotFound(ContexaError, FileNotFoundError):
    """There is no such workspace, branch, ref or file."""


class AlreadyExists(ContexaError, FileExistsError):
    """The workspace or branch is there already."""


class BadInput(ContexaError, ValueError):
    """An argument cannot be used."""


class NotText(ContexaError, TypeError):
    """An argument that must be a string is not one."""


class Damaged(ContexaError, ValueError):
    """A file in the workspace cannot be read safely until someone mends it."""


class BrokenFile(Damaged):
    def __init__(self, path: str, line: int, problem: str) -> None:
        super().__init__(path, line, problem)
        self.path, self.line, self.problem = path, line, problem

    def __str__(self) -> str:
        return f"{self.path}, line {self.line}: {self.problem}. Run `contexa doctor` to see how to mend it."


class Busy(ContexaError, TimeoutError):
    """Another process held the workspace past the deadline."""
