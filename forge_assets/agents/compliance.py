"""Whether a command is the one that a rule names."""

import re
from functools import lru_cache

from forge_assets.text.shell import pipelines


def runs(command: str, named: str) -> bool:
    """It may have more arguments. The task `test:ci` counts as `test`, but not the reverse."""
    wanted = [words for words in _words(named)[-1:] if words[0] in command]  # spares most parsing
    return any(_fits(own, words) for words in wanted for own in _words(command))


def does_check(kind: str, named: str, command: str | None, call_input: str) -> bool:
    """A required check is a command that ran, or else a name, such as a subagent's, in a call."""
    if kind == "command":
        return runs(command, named) if command else False
    return named.lstrip("/") in call_input


@lru_cache(maxsize=16384)
def _words(command: str) -> list[list[str]]:
    programs = [part.program for part in pipelines(command)]
    return [[name, *(arg for arg in args if arg != "run")] for name, args in programs]


def _fits(own: list[str], wanted: list[str]) -> bool:
    needed = [word for word in wanted[1:] if not re.search(r"[<>*]|^\.", word)]
    given = {*own[1:], *(word.partition(":")[0] for word in own[1:])}
    return own[0] == wanted[0] and given.issuperset(needed)
