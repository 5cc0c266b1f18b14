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
        return f"{self.path}, line {self.line}: {self.problem}. {self.advice}"

    @property
    def advice(self) -> str:
        return "Mend it, or try `contexa doctor --fix`."


class Busy(ContexaError, TimeoutError):
    """Another process held the workspace past the deadline."""


def warn(message: str) -> None:
    import logging

    logging.getLogger("contexa").warning(message)


class MissingExtra(ContexaError, ImportError):
    """An optional dependency is not installed."""


class needing_extra:
    """Around imports that only an extra provides."""

    def __init__(self, extra: str) -> None:
        self._extra = extra

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, ModuleNotFoundError):
            raise MissingExtra(
                f"This needs the `{self._extra}` extra, for {error.name}. In Contexa's folder, run: "
                f"pip install '.[{self._extra}]'"
            ) from error


class Unreachable(ContexaError, ConnectionError):
    """The database, or the client that was asked to propose rules, cannot be used."""


class Interrupted(Unreachable):
    """The connection broke, and the transaction is known to have had no effect."""
