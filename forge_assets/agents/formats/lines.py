"""Reads a log's lines, or a whole file, into typed structs. A bad line is one reject."""

import io
import json
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec

from forge_assets.agents.events import Event
from forge_assets.engine.records import decode_json
from forge_assets.engine.source import MAX_FILE_BYTES, BadFieldError, BadRecordError, SourceFile
from forge_assets.model.text import decode, encoding_of

T = TypeVar("T")
FIRST_LINES = 1000
MAX_LINE_BYTES = 128_000_000
MAX_TRANSCRIPT_BYTES = 8_000_000_000
_MAX_SIDE_BYTES = 1_000_000
_decoder: Callable[..., Any] = cache(partial(msgspec.json.Decoder, strict=False))


def raw_lines(path: Path) -> Iterator[bytes | None]:
    """Each line with its newline, or None for one that is too long."""
    status, total = path.stat(), 0
    if not stat.S_ISREG(status.st_mode):
        raise BadRecordError("it is not a regular file")
    with _opened(path, status.st_size) as stream:
        while line := stream.readline(MAX_LINE_BYTES):
            total += len(line)
            too_long = len(line) == MAX_LINE_BYTES
            while len(line) == MAX_LINE_BYTES and total <= MAX_TRANSCRIPT_BYTES:
                total += len(line := stream.readline(MAX_LINE_BYTES))
            if total > MAX_TRANSCRIPT_BYTES:
                raise BadRecordError(f"it is over the limit of {MAX_TRANSCRIPT_BYTES // 10**9} GB")
            yield None if too_long else line


def _opened(path: Path, size: int) -> IO[bytes]:
    if path.suffix.lower() == ".zst":
        import pyarrow as pa

        return io.BufferedReader(pa.CompressedInputStream(str(path), "zstd"))
    if size > MAX_TRANSCRIPT_BYTES:
        raise BadRecordError(f"it is over the limit of {MAX_TRANSCRIPT_BYTES // 10**9} GB")
    stream = io.BufferedReader(io.FileIO(path), 1 << 16)
    if size <= MAX_FILE_BYTES and encoding_of(stream.peek()[:200]).startswith(("utf-16", "utf-32")):
        with stream:  # it was copied through PowerShell
            return io.BytesIO(decode(stream.read()).encode())
    return stream


def read_events(
    file: SourceFile, path: Path, kind: type[T], events_of: Callable[[T, int], Iterable[Event]]
) -> Iterator[Event]:
    """Pass each record and its line number to `events_of`, which may refuse it."""
    for number, line in enumerate(raw_lines(path), 1):
        try:
            if line is None:
                raise BadRecordError(f"the line is over the limit of {MAX_LINE_BYTES // 10**6} MB")
            for record in decoded(line, kind):
                yield from events_of(record, number)
        except BadRecordError as error:
            if line is None or line.endswith(b"\n"):  # otherwise it is still being written
                file.reject(number, error)


def read_document(path: Path, kind: type[T]) -> T:
    """A file that is one JSON value."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadRecordError(f"it is over the limit of {MAX_FILE_BYTES // 10**6} MB")
    return first_decoded(b"".join(filter(None, raw_lines(path))), kind)


def records_with(path: Path, kind: type[T], *marks: bytes) -> Iterator[T]:
    """The sound lines that hold one of some marks. The log's own reading reports the others."""
    with suppress(OSError, BadRecordError):
        for line in raw_lines(path):
            if line and any(mark in line for mark in marks):
                with suppress(BadRecordError):
                    yield from decoded(line, kind)


def side_text(path: Path) -> str:
    """A small file that an agent keeps beside its logs. Empty if it is missing, large or a link."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= _MAX_SIDE_BYTES:
            return decode(path.read_bytes()).strip()
    return ""


def first_decoded(content: bytes | msgspec.Raw, kind: type[T]) -> T:
    for record in decoded(content, kind):
        return record
    raise BadRecordError("it is empty")


def decoded(content: bytes | msgspec.Raw, kind: type[T]) -> Iterable[T]:
    """The record that some bytes hold. Damaged ones may hold none, or several."""
    try:
        return (_decoder(kind).decode(content),)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return _salvaged(bytes(content), kind)


def first_records(path: Path) -> Iterator[dict[str, Any]]:
    """The records at the start of a log. A whole line that holds none gives an empty one."""
    if path.suffix.lower() == ".json":
        yield from [read_document(path, dict[str, Any])] if path.stat().st_size else []
        return
    for line in islice(raw_lines(path), FIRST_LINES):
        try:
            yield from decoded(line or b"", dict[str, Any])
        except BadRecordError:
            yield from [{}] if line and line.endswith(b"\n") else []


def _salvaged(line: bytes, kind: type[T]) -> Iterator[T]:
    """Cope with half a surrogate pair, a byte order mark, or two records on one line."""
    text = line.decode(errors="replace").strip("\ufeff\0 \t\r\n")
    while text:
        value, end = decode_json(text)
        text = text[end:].lstrip()
        repaired = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        try:
            yield _decoder(kind).decode(repaired)
        except msgspec.DecodeError as error:
            field = str(error).partition(" - at ")[2]
            raise BadFieldError(f"{field or 'the record'} has the wrong type or range") from None
