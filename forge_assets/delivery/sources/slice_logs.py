"""Reads a slice's text log: the only record of each attempt's model and of rescued failures."""

import re
from collections.abc import Iterator

from forge_assets.delivery.sources.run_records import ERROR_LIMIT, AttemptRecord
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.text.masking import preview
from forge_assets.text.patterns import lazy

_BLOCK = lazy(r"^=== Slice [^\n]*===\s*^Worker:([^\n]*)\s*^Model:([^\n]*)", re.M | re.I)
_RETRY = lazy(r"^--- ([A-Z ]+), RETRYING \(attempt (\d{1,3})\) ---", re.M | re.I)
_NEXT = lazy(r"^=== RETRY ATTEMPT (\d{1,3}) ===", re.M | re.I)
_GATE = lazy(r"\s*Gate command '(.*?)' failed:[ \t]*(?:\n(.*))?", re.S | re.I)


def read_slice_log(file: SourceFile) -> Iterator[AttemptRecord]:
    run_id, name = file.name.split("/")[-2:]
    slice_id = name[len("slice-") : -len("-log.txt")]
    text = file.text()
    if text.strip() and not _BLOCK.search(text):
        raise BadRecordError("the slice log has no attempt header")
    for number, attempt in enumerate(_attempts(text), 1):
        if block := _BLOCK.search(attempt):
            model = preview(block[2], 200) or None
            yield AttemptRecord(run_id, slice_id, number, "log", file.name, model)
        retries = [retry for retry in _RETRY.finditer(attempt) if int(retry[2]) == number + 1]
        if retries:
            cause = attempt[retries[-1].end() :][: 10 * ERROR_LIMIT]
            gate = _GATE.fullmatch(cause)
            command = preview(gate[1], ERROR_LIMIT) if gate else None
            error = preview(gate[2] or "", ERROR_LIMIT) if gate else retries[-1][1].lower()
            yield AttemptRecord(run_id, slice_id, number, "retry", file.name, None, command, error)


def _attempts(text: str) -> Iterator[str]:
    """Split at retry markers. Worker output is unescaped, so only the next number counts."""
    start, expected = 0, 2
    for marker in _NEXT.finditer(text):
        if int(marker[1]) == expected:
            yield text[start : marker.start()]
            start, expected = marker.end(), expected + 1
    yield text[start:]
