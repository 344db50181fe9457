"""Reads Plan Forge's tool call log, the only record of model availability and meta-bugs."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from forge_assets.delivery.tables import MetaBug, ModelProbe
from forge_assets.engine.records import Record, decode_json, each_record, required
from forge_assets.engine.source import BadRecordError, Source, files_in
from forge_assets.model.table import Row


class ProbeRecord(ModelProbe):
    """A probe as the archive holds it."""


class MetaBugReport(MetaBug):
    """One filing. Plan Forge files the same issue again each time that it recurs."""

    table = "meta_bug_reports"
    key = ("id", "occurred_at")  # type: ignore[assignment]


def _tool_call(record: Record) -> Iterator[Row]:
    tool = required(record.word("tool"), "tool")
    if record.word("status") == "error":
        return
    if tool == "forge-doctor-quorum":
        yield from _probes(record)
    elif tool == "forge-meta-bug-file":
        yield from _meta_bug(record)


def _probes(call: Record) -> Iterator[ProbeRecord]:
    at = required(call.time("timestamp"), "timestamp")
    for entry in _whole_objects(call):
        model, status = entry.text("model"), entry.word("status")
        if model and status in ("available", "unavailable"):
            yield ProbeRecord(
                model, at, status == "available", entry.text("reason"), call.file.name
            )


def _meta_bug(call: Record) -> Iterator[MetaBugReport]:
    inputs = call.child("inputs")
    result = next(_whole_objects(call), None)
    if result is None or result.flag("ok") is False:
        return
    number = result.count("issueNumber")
    yield MetaBugReport(
        f"issue-{number}" if number else required(result.name("hash"), "issueNumber"),
        required(call.time("timestamp"), "timestamp"),
        required(inputs.text("title", "symptom"), "title"),
        inputs.word("severity"),
        result.text("url"),
        call.file.name,
    )


def _whole_objects(call: Record) -> Iterator[Record]:
    """The result is JSON in a string, cut at 2,000 characters. Take the objects that are whole."""
    result = call.get("result")
    text = (result if isinstance(result, str) else json.dumps(result))[:20_000]
    for start in re.finditer(r"\{", text):
        with suppress(BadRecordError):
            yield Record(decode_json(text, start.start())[0], call.file, call.line)


SOURCE = Source(
    name="tool_calls",
    doc="Model availability and meta-bugs, from Plan Forge's tool call log.",
    tables=(ProbeRecord, MetaBugReport),
    find=files_in(
        ".forge/telemetry", {"tool-calls.jsonl": each_record(_tool_call, may_be_empty=True)}
    ),
    module=__name__,
)
