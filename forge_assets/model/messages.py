"""Errors, warnings and notes whose advice each face words for itself."""

from collections.abc import Mapping
from typing import Literal, Self

Kind = Literal[
    "bad-settings",
    "empty-window",
    "no-file-list",
    "no-records",
    "query-arguments",
    "rejects",
    "schema-drift",
    "wrong-folder",
]
Advice = Mapping[Kind, str]
"""What a face advises for each kind, in place of the command line's flags and commands."""


class Message(str):
    """Text for the command line, which keeps its kind, and its fact apart from its advice."""

    kind: Kind
    fact: str
    advice: str

    @classmethod
    def of(cls, kind: Kind, fact: str, advice: str = "") -> Self:
        message = cls(f"{fact} {advice}".rstrip())
        message.kind, message.fact, message.advice = kind, fact, advice
        return message


def text_of(error: Exception) -> str:
    """As `str` gives it, but that a `Message` stays one."""
    return next((given for given in error.args if isinstance(given, Message)), str(error))


def kind_of(text: str) -> Kind | None:
    return text.kind if isinstance(text, Message) else None


def caused(effect: str, error: Exception) -> str:
    """What came of an error, and then the error, whose kind it takes."""
    if isinstance(cause := text_of(error), Message):
        return Message.of(cause.kind, f"{effect} {cause.fact}", cause.advice)
    return f"{effect} {cause}"


def worded(text: str, advice: Advice) -> str:
    if isinstance(text, Message) and text.kind in advice:
        return f"{text.fact} {advice[text.kind]}".rstrip()
    return str(text)
