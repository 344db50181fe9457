"""Reads the bug registry. Each change to a bug adds a dated version."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from forge_assets.delivery.sources.versions import Version, versioned
from forge_assets.engine.records import Record, each_record, required
from forge_assets.engine.source import Source, files_in
from forge_assets.model.paths import plan_name

_SPELLINGS = {"closed": "fixed", "resolved": "fixed", "done": "fixed", "wontfix": "wont-fix"}


class BugTransition(msgspec.Struct):
    at: datetime
    status: str
    note: str | None


class BugVersion(Version):
    table = "bug_versions"
    key = ("bug_id", "discovered_at", "updated_at", "source", "status")
    bug_id: str
    discovered_at: datetime
    updated_at: datetime
    source: str
    fingerprint: str | None
    title: str | None
    status: str
    severity: str | None
    message: str | None
    stack_trace: str | None
    files: list[str]
    plan: str | None
    slice_id: str | None
    fix_plan: str | None
    history: list[BugTransition]


def _status(word: str) -> str:
    return _SPELLINGS.get(word, word)


def _bug(record: Record) -> Iterator[BugVersion]:
    evidence, origin = record.child("evidence"), record.child("sliceRef")
    discovered_at = required(record.time("discoveredAt", "createdAt"), "discoveredAt")
    yield BugVersion(
        required(record.name("bugId", "id"), "bugId"),
        discovered_at,
        record.time("updatedAt", "fixedAt", "resolvedAt", "closedAt") or discovered_at,
        record.file.name,
        fingerprint=record.name("fingerprint"),
        title=record.text("title") or evidence.text("testName"),
        status=_status(record.word("status") or "open"),
        severity=record.word("severity"),
        message=evidence.text("assertionMessage") or record.text("description"),
        stack_trace=evidence.text("stackTrace", limit=4000),
        files=record.paths("affectedFiles", "files"),
        plan=plan_name(origin.name("plan") or record.name("plan") or "") or None,
        slice_id=origin.name("slice", "sliceId") or record.name("sliceId"),
        fix_plan=plan_name(record.name("linkedFixPlan") or "") or None,
        history=[
            BugTransition(
                required(change.time("at"), "statusHistory.at"),
                _status(required(change.word("to"), "statusHistory.to")),
                change.text("note"),
            )
            for change in record.children("statusHistory")
        ],
    )


SOURCE = Source(
    name="bugs",
    doc="The bug registry, with a version for each change.",
    tables=(BugVersion,),
    find=files_in(".forge/bugs", {"*.json": versioned(each_record(_bug))}),
    module=__name__,
)
