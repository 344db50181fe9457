"""Starts and stops sharing, and says what leaves the machine."""

import platform
import re
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from forge_assets.agents.identity import own_identity
from forge_assets.agents.records import (
    NOT_SHARED,
    ROOT,
    CallRecord,
    PromptRecord,
    SessionRecord,
    TranscriptRow,
    UsageRecord,
)
from forge_assets.agents.sharing.layout import MANIFEST, Manifest, own_folder
from forge_assets.agents.sharing.outgoing import Outgoing, OwnRows
from forge_assets.agents.sharing.writing import places_of, update_share
from forge_assets.agents.steps.drivers import TurnRow
from forge_assets.agents.steps.sessions import Owners, short_id
from forge_assets.engine.runner import open_build
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import UsageError
from forge_assets.model.paths import resolved
from forge_assets.model.results import Shared, Values
from forge_assets.model.text import one_line
from forge_assets.store.files import digest_of, read_cached, reporting_disk_errors
from forge_assets.store.personal import Share, changing_personal, load_personal
from forge_assets.store.workspace import PATIENT_SECONDS, Workspace

_ALWAYS = [
    "your git name and a hash of your address",
    "times, models, token counts, tool names, branches, commit hashes and pull requests",
    "the paths of the project's files, and hashes of edited lines",
]
_TEXT = "masked prompts, commands and errors, and excerpts of replies, plans and output"
_COLUMNS = ("session", "startedAt", "person", "agent", "prompts", "calls", "responses", "title")
_NOTHING = (
    "No session of this project is archived from a log on this machine. See "
    "`forge-assets transcripts status`."
)


def start_sharing(
    service: GraphService, folder: Path, *, has_text: bool | None, dry_run: bool
) -> Shared:
    """With no `has_text`, a share stays as it was, and a new one has text."""
    if not (folder.is_dir() or (folder.parent.is_dir() and not folder.exists())):
        raise UsageError(f"{folder} is not a folder, or cannot be reached. Nothing was shared.")
    workspace = service.workspace
    with workspace.locked():  # it makes the state folder
        known = [share for share in load_personal(workspace).shares if share.path == str(folder)]
        share = replace(known[0], is_stopped=False) if known else _new_share(workspace, folder)
    share.has_text = has_text = share.has_text if has_text is None else has_text
    for caution in _cautions(workspace, own_folder(workspace, share)):
        service.warn(caution)
    if not dry_run:  # before the refresh, which would otherwise share on the old terms
        with reporting_disk_errors(folder):
            folder.mkdir(exist_ok=True)
        with changing_personal(workspace) as personal:
            personal.shares = [*(s for s in personal.shares if s.path != share.path), share]
    service.refresh(with_shares=False)
    with workspace.locked(), open_build(service.catalog, workspace) as build:
        places, own = places_of(build), own_identity(workspace.root)
        rows, held, texts = list[Values](), list[Values](), list[Values]()
        for shard in sorted(build.stores.archive.files(SessionRecord)):
            outgoing = Outgoing(build.call(OwnRows, shard), places)
            leaving = [*outgoing.rows(own, has_text=has_text)]
            rows += _sessions(leaving)
            held += (_held(first, reason) for first, reason in outgoing.held)
            texts += _texts(leaving) if dry_run else ()
    if not dry_run:
        update_share(service.catalog, workspace, share, PATIENT_SECONDS)
    return Shared(
        folder=str(own_folder(workspace, share)),
        has_text=has_text,
        dry_run=dry_run,
        leaves=[_TEXT, *_ALWAYS] if has_text else [*_ALWAYS],
        columns=[*_COLUMNS],
        rows=sorted(rows, key=lambda row: row["startedAt"], reverse=True),
        held=sorted(held, key=lambda turn: turn["at"]),
        texts=texts,
        note=None if rows or held else _NOTHING,
    )


def stop_sharing(workspace: Workspace, folder: Path | str | None) -> Shared:
    """A stopped share stays listed, so that it is still known as this person's own."""
    with changing_personal(workspace) as personal:
        running = [share for share in personal.shares if not share.is_stopped]
        chosen = [s for s in running if not folder or s.path == str(resolved(folder))]
        if not chosen:
            listed = ", ".join(share.path for share in running) or "none"
            raise UsageError(f"There is no such share to stop. Shares: {listed}.")
        for share in chosen:
            share.is_stopped = True
    places = ", ".join(str(own_folder(workspace, share)) for share in chosen)
    return Shared(
        folder=places,
        has_text=any(share.has_text for share in chosen),
        stopped=True,
        columns=[],
        rows=[],
        note="What was shared stays there, and with teammates, until you `forget` it.",
    )


def _new_share(workspace: Workspace, folder: Path) -> Share:
    """A new clone in the place of an old one carries on its subfolder, and the terms it had."""
    own = own_identity(workspace.root)
    person = "-".join(re.findall(r"[a-z0-9]+", (own.name or "").lower()))[:30] or "someone"
    name = f"{person}-{digest_of([own, platform.node(), uuid.getnode(), str(workspace.root)])[:10]}"
    last = read_cached(folder / name / MANIFEST, Manifest)
    return Share(str(folder), name, workspace.state.stat().st_ino, last.has_text if last else True)


def _cautions(workspace: Workspace, own: Path) -> Iterator[str]:
    if not own.parent.exists():
        yield f"{own.parent} is a new folder. Check that your team syncs it."
    if own.is_relative_to(workspace.root):
        yield f"{own.parent} is inside the project. Committing it would publish the share."
    person = re.sub(r"-[0-9a-f]{10}(-\w{4})?$", "", own.name)
    for other in sorted({*own.parent.glob(f"{person}-{'[0-9a-f]' * 10}*")} - {own}):
        yield f"{other} has your name, but is another clone's. Only that clone can change it."


def _sessions(rows: list[TranscriptRow]) -> list[Values]:
    owners = Owners([row for row in rows if isinstance(row, SessionRecord)])
    counts = Counter((type(copies[0]), copies[0].session_id) for copies in owners.copies(rows))
    prompts = [row for row in rows if isinstance(row, PromptRecord) and row.kind != "slash"]
    first = {p.session_id: p.text for p in sorted(prompts, key=lambda p: p.at, reverse=True)}
    return [
        {
            "id": key,
            "session": short_id(key),
            "startedAt": session.started_at,
            "person": session.person,
            "agent": session.agent,
            "prompts": counts[PromptRecord, key],
            "calls": counts[CallRecord, key],
            "responses": counts[UsageRecord, key],
            "title": one_line((session.title or first.get(key, ""))[:500], 50),
        }
        for key, session in owners.sessions.items()
    ]


def _held(first: TurnRow, reason: str) -> Values:
    session = short_id(first.session_id)
    prompt = one_line(first.text[:500], 60) if isinstance(first, PromptRecord) else None
    return {"session": session, "at": first.at, "reason": reason, "prompt": prompt}


def _texts(rows: list[TranscriptRow]) -> Iterator[Values]:
    """Each text once for each session, in the order of its log."""
    seen = set()
    for row in rows:
        at = row.started_at if isinstance(row, SessionRecord) else getattr(row, "at")  # noqa: B009
        for kind, text in _texts_of(row):
            if text and text != NOT_SHARED and (row.session_id, text) not in seen:
                seen.add((row.session_id, text))
                yield {"session": short_id(row.session_id), "at": at, "kind": kind, "text": text}


def _texts_of(row: TranscriptRow) -> Iterator[tuple[str, str | None]]:
    if isinstance(row, SessionRecord):
        yield from {"person": row.person, "title": row.title, "branch": row.branch}.items()
        yield "folder", None if row.cwd == ROOT else row.cwd
        for seen in row.pull_requests or ():
            yield from (("pull request", seen.url), ("branch", seen.branch))
    elif isinstance(row, PromptRecord):
        yield from {"reply": row.reply, "prompt": row.text, "plan": row.agreed_plan}.items()
        yield "last reply", row.closing
    elif isinstance(row, UsageRecord):
        yield "branch", row.branch
    elif isinstance(row, CallRecord):
        commands = [run.command for run in row.commands or ()]
        if not any(command.startswith(row.input.removesuffix("…")) for command in commands):
            yield row.tool, row.input
        for run in row.commands or ():
            yield from ((row.tool, run.command), ("output", run.output))
        yield from (("file", use.path) for use in (*row.files, *(row.edits or ())))
        yield from (("commit", commit.subject) for commit in row.commits)
        yield from (("commit", row.commit_command), ("error", row.error), ("refusal", row.refusal))
