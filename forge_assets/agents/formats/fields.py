"""Takes values out of a log's record, where any field may be missing or of the wrong type."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import msgspec

from forge_assets.engine.records import read_time
from forge_assets.engine.source import BadFieldError
from forge_assets.text.masking import mask_name

Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**12)]
Id = Annotated[str, msgspec.Meta(max_length=500)]
Stamp = str | float | None


def moment(stamp: Stamp) -> datetime:
    if isinstance(stamp, str) and stamp[:2] == "20" and stamp[-1] == "Z":  # the usual form
        try:  # `suppress` costs more than the parsing, on every line
            return datetime.fromisoformat(stamp)
        except ValueError:
            pass
    if stamp is None:
        raise BadFieldError("timestamp is missing")
    return read_time(str(stamp), "timestamp")


def clean_id(value: str | None, key: str) -> str:
    if not value:
        raise BadFieldError(f"{key} is missing")
    return mask_name(value)


def text_of(content: object) -> str:
    """The text of a string, a block or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(text_of(part) for part in content if not isinstance(part, list))
    text = content.get("text") if isinstance(content, dict) else content
    return text if isinstance(text, str) else ""


def json_object(text: object) -> dict[str, Any]:
    if isinstance(text, str) and text.startswith("{"):
        with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
            return msgspec.json.decode(text, type=dict[str, Any])
    return text if isinstance(text, dict) else {}


def objects_in(listed: object) -> list[dict[str, Any]]:
    return [*map(json_object, listed)] if isinstance(listed, list) else []


def first_text(given: dict[str, Any], keys: Iterable[str]) -> str:
    """The text of the first of these keys that has any."""
    for key in keys:
        if key in given and (text := text_of(given[key])):
            return text
    return ""
