"""Whether a command is the one that a rule names."""

import re
from functools import lru_cache

from forge_assets.model.results import Values
from forge_assets.text.shell import pipelines


def runs(command: str, named: str) -> bool:
    """It may have more arguments. The task `test:ci` counts as `test`, but not the reverse."""
    return any(_fits(own, wanted) for wanted in _words(named)[-1:] for own in _words(command))


def does_check(check: Values, command: str | None, call_input: str) -> bool:
    """A required check is a command that ran, or else a name, such as a subagent's, in a call."""
    if check["kind"] == "command":
        return runs(command, check["subject"]) if command else False
    return check["subject"].lstrip("/") in call_input


@lru_cache(maxsize=16384)
def _words(command: str) -> list[list[str]]:
    programs = [part.program for part in pipelines(command)]
    return [[name, *(arg for arg in args if arg != "run")] for name, args in programs]


def _fits(own: list[str], wanted: list[str]) -> bool:
    needed = [word for word in wanted[1:] if not re.search(r"[<>*]|^\.", word)]
    given = {*own[1:], *(word.partition(":")[0] for word in own[1:])}
    return own[0] == wanted[0] and given.issuperset(needed)
