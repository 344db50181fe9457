"""Reads JSON records leniently: any key case, numbers as strings, dates in any clear spelling."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any, TypeVar
from unicodedata import normalize

from forge_assets.engine.source import (
    MAX_REJECTS_PER_FILE,
    BadFieldError,
    BadRecordError,
    Reader,
    SourceFile,
)
from forge_assets.model.paths import posix
from forge_assets.model.table import Row
from forge_assets.model.times import parse_time
from forge_assets.text.masking import mask_name, preview
from forge_assets.text.patterns import lazy

MAX_NESTING = 200
MAX_NUMBER = 1e15
_decoder = json.JSONDecoder(strict=False)
_BETWEEN_RECORDS = lazy(r"[\s,\ufeff\0]*")
_AFTER_ARRAY_ITEM = lazy(r"\}\s*,\s*(?=\{)")
_LINE_STARTING_RECORD = lazy(r"\n(?=[ \t]*\{|[^\s\]}])")
_DOCUMENT_START = lazy(r"\n(?=\{)")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

T = TypeVar("T")
Parser = Callable[["Record"], Iterable[Row]]


@lru_cache(maxsize=4096)
def _loose(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "").replace(" ", "")


class Record:
    """A JSON object. Each getter takes alternative keys, and refuses a value of the wrong type."""

    def __init__(self, values: object, file: SourceFile, line: int) -> None:
        if not isinstance(values, dict):
            raise BadRecordError("the record is not a JSON object")
        self.raw: dict[str, Any] = values
        self._values = {_loose(key): value for key, value in values.items()}
        self.file = file
        self.line = line

    def get(self, *keys: str) -> Any:
        for key in keys:
            value = self._values.get(_loose(key))
            if value is not None and value != "":
                return value
        return None

    def text(self, *keys: str, limit: int = 500) -> str | None:
        """Free text, masked."""
        return preview(self._string(keys), limit) or None

    def name(self, *keys: str) -> str | None:
        """An id, a path or another value that is compared, not read."""
        name = mask_name(self._string(keys)).strip()
        if len(name) > 1000:
            raise BadRecordError(f"{keys[0]} is over the limit of 1,000 characters")
        return name or None

    def word(self, *keys: str) -> str | None:
        """A status or the like, spelt as Plan Forge would: `In_Fix` is `in-fix`."""
        text = self.text(*keys, limit=100)
        return text and re.sub(
            r"[\s_]+", "-", normalize("NFKC", text).lower().replace("'", "").strip(".")
        )

    def number(self, *keys: str, high: float = MAX_NUMBER) -> float | None:
        value = self.get(*keys)
        if value is None:
            return None
        try:
            number = float(_plain_number(value) if isinstance(value, str) else value)
        except (TypeError, ValueError, OverflowError):
            number = None
        if number is None or isinstance(value, bool):
            raise BadFieldError(f"{keys[0]} is not a number, or its separators are ambiguous")
        if not 0 <= number <= high:
            raise BadFieldError(f"{keys[0]} is not between 0 and {high:,.0f}")
        return number

    def count(self, *keys: str, high: float = MAX_NUMBER) -> int | None:
        number = self.number(*keys, high=high)
        return None if number is None else round(number)

    def flag(self, *keys: str) -> bool | None:
        value = self.get(*keys)
        if value is None:
            return None
        if (word := str(value).strip().lower()) not in _BOOLEANS:
            raise BadFieldError(f"{keys[0]} is not true or false")
        return _BOOLEANS[word]

    def time(self, *keys: str) -> datetime | None:
        text = self._string(keys)
        return read_time(text, keys[0]) if text else None

    def paths(self, *keys: str) -> list[str]:
        values = self._list(keys)
        if not all(isinstance(value, str) for value in values):
            raise BadFieldError(f"{keys[0]} is not a list of paths")
        return [posix(mask_name(value[:1000])) for value in values if value.strip()]

    def names(self, *keys: str) -> list[str]:
        names = (Record({keys[0]: v}, self.file, self.line).name(keys[0]) for v in self._list(keys))
        return [name for name in names if name]

    def child(self, *keys: str) -> "Record":
        """A nested object. A missing one reads as empty."""
        value = self.get(*keys)
        if not isinstance(value, dict | None):
            raise BadFieldError(f"{keys[0]} is not an object")
        return Record(value or {}, self.file, self.line)

    def children(self, *keys: str) -> list["Record"]:
        values = self._list(keys)
        if not all(isinstance(value, dict) for value in values):
            raise BadFieldError(f"{keys[0]} is not a list of objects")
        return [Record(value, self.file, self.line) for value in values]

    def _string(self, keys: tuple[str, ...]) -> str:
        value = self.get(*keys)
        if isinstance(value, bool | list | dict):
            raise BadFieldError(f"{keys[0]} is not text")
        return "" if value is None else str(value)

    def _list(self, keys: tuple[str, ...]) -> list[Any]:
        value = self.get(*keys)
        # PowerShell writes a list of one as the item itself.
        return value if isinstance(value, list) else [] if value is None else [value]


def required(value: T | None, key: str) -> T:
    if value is None:
        raise BadFieldError(f"{key} is missing")
    return value


def read_time(text: str, key: str) -> datetime:
    try:
        return parse_time(text)
    except ValueError as error:
        raise BadRecordError(f"{key} {error}") from None


def _plain_number(text: str) -> str:
    """Read `$1,234.50` and `0,25`. `1,234` could be either, so it stays unreadable."""
    text = text.strip().removeprefix("$")
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+\.\d+|[1-9]\d{0,2}(,\d{3}){2,}", text):
        return text.replace(",", "")
    return text if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) else text.replace(",", ".")


def each_record(parse: Parser, *, may_be_empty: bool = False) -> Reader:
    """Make a reader of JSON Lines, an array or one object. A bad record costs only itself."""

    def read(file: SourceFile) -> Iterator[Row]:
        for line, value in _json_values(file, may_be_empty):
            yield from guarded(parse, value, file, line)

    return read


def guarded(parse: Parser, value: object, file: SourceFile, line: int) -> list[Row]:
    """The rows of one record. A bad record gives none, and a reject."""
    try:
        return list(parse(Record(value, file, line)))
    except BadRecordError as error:
        file.reject(line, error)
        return []


def decode_json(text: str, start: int = 0) -> tuple[object, int]:
    """Decode the value that starts at a position, and say where it ends."""
    too_deep = BadRecordError(f"the record is nested over {MAX_NESTING} levels deep")
    try:
        value, end = _decoder.raw_decode(text, start)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise BadRecordError(f"the record is not valid JSON: {_json_problem(error)}") from None
    brackets = text.count("{", start, end) + text.count("[", start, end)
    if brackets > MAX_NESTING and _is_too_deep(value):  # counting is far quicker than walking
        raise too_deep
    return value, end


def _is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        nests = [v.values() if isinstance(v, dict) else v for v in level]
        level = [v for nest in nests if isinstance(nest, Iterable) for v in nest]
        level = [v for v in level if isinstance(v, dict | list)]
    return bool(level)


def _json_problem(error: ValueError) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return "a number has too many digits"
    before, after = (error.doc[max(error.pos - 200, 0) : error.pos], error.doc[error.pos :][:200])
    if after.startswith(("/", "#", "```")):
        return "it holds a comment or a code fence"
    if re.match(r",?\s*[}\]]", after) and (after[0] == "," or before.rstrip().endswith(",")):
        return "it has a trailing comma"
    return (
        f"{error.msg.removesuffix(' at').removesuffix(' starting').lower()}; it may be half written"
    )


def _json_values(file: SourceFile, may_be_empty: bool) -> Iterator[tuple[int, object]]:
    text = file.text()
    position = _skip(text, 0)
    if position == len(text) and not may_be_empty:
        raise BadRecordError("the file is empty; it may be half written")
    in_array = re.compile(r"\[\s*(?:[{\]]|\Z)").match(text, position) is not None
    indented = re.compile(r"\{[ \t]*\n").match(text, position) is not None
    # After a bad record, reading goes on where the next one seems to start.
    resume = (
        _AFTER_ARRAY_ITEM if in_array else _DOCUMENT_START if indented else _LINE_STARTING_RECORD
    )
    position, line, counted = _skip(text, position + in_array), 1, 0
    while position < len(text) and len(file.rejects) <= MAX_REJECTS_PER_FILE:
        line, counted = line + text.count("\n", counted, position), position
        if in_array and text[position] == "]":
            in_array, position = False, _skip(text, position + 1)
            continue
        try:
            value, end = decode_json(text, position)
            yield line, value
        except BadRecordError as error:
            file.reject(line, error)
            found = resume.search(text, position)
            if found is None:
                return
            end = found.end()
        position = _skip(text, end)
    if in_array:
        file.reject(line, "the list is not closed; the file may be half written")


def _skip(text: str, position: int) -> int:
    gap = _BETWEEN_RECORDS.match(text, position)
    return gap.end() if gap else position
