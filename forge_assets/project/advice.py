"""Rewords a message's advice, which is written for the command line, for a server's users."""

import re
from collections.abc import Mapping

Controls = Mapping[str, str]
"""What a server calls each flag or command that it has a control for."""

_ADVICE = re.compile(r"(?<=\. )(?:Try|Pass|See) [\w `,-]+\.\Z")
_CONTROL = re.compile(r"`[^`]+`|(?:a longer )?(--[\w-]+)")
_USAGE = re.compile(r"(?<=\.) On the command line: [\w \[\]-]+\Z")
_OF_ANY_SERVER = {"--project": "the server another folder"}


def reworded(message: str, controls: Controls, given: str = "") -> str:
    """Only a closing sentence of advice changes, as what comes before may quote a user's text.

    A sentence that echoes what the caller has `given` is theirs, so it stays too.
    """
    names = {**_OF_ANY_SERVER, **controls}
    found = _ADVICE.search(message) or _USAGE.search(message)
    if not found or found[0] in given:
        return message
    advice = _CONTROL.sub(lambda control: names.get(control[1] or control[0], control[0]), found[0])
    return message[: found.start()] + (advice if found.re is _ADVICE else "")
