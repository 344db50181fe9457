"""Which files a slice touched when it has no commit to say so."""

from datetime import datetime

from forge_assets.delivery.sources.slice_results import SliceRecord
from forge_assets.delivery.steps.outline import Catalog
from forge_assets.delivery.tables import Slice

MAX_FILES_PER_PATTERN = 20
"""A scope entry that matches more files says nothing about which of them a slice touched."""


def touched_files(catalog: Catalog, piece: Slice, result: SliceRecord, at: datetime) -> list[str]:
    """Link a slice to its files, by the best evidence that there is, and return their ids."""
    rule, confidence, paths = "logged-files", 1.0, _settled(catalog, result.files or [])
    if not paths and result.status == "failed":
        # Orphans are everything dirty in the tree, unrelated edits included.
        rule, confidence, paths = "orphans", 0.8, _orphans(catalog, piece, result.orphans or [], at)
    if not paths and result.status == "failed":
        rule, confidence, paths = "declared-scope", 0.5, declared_files(catalog, piece)
    ids = [catalog.history.file_id(path, at, result.source) for path in sorted(set(paths))]
    for file_id in ids:
        catalog.graph.link(piece.id, "touched", file_id, at, rule, confidence)
    return ids


def declared_files(catalog: Catalog, piece: Slice) -> list[str]:
    planned = catalog.planned.get(piece.id)
    paths = []
    for entry in _settled(
        catalog, (planned.scope or catalog.plans[piece.phase_id].scope) if planned else []
    ):
        inside = catalog.history.matching(entry)
        if not inside and "*" not in entry and not entry.endswith("/"):
            paths.append(entry)
        elif len(inside) <= MAX_FILES_PER_PATTERN:
            paths += inside
    return paths


def _orphans(catalog: Catalog, piece: Slice, entries: list[str], at: datetime) -> list[str]:
    bookkeeping = (".forge/", *(f"{folder}/" for folder in catalog.graph.settings.plan_folders))
    paths = []
    for entry in _settled(catalog, entries):
        if not entry.startswith(bookkeeping):
            paths += _new_folder(catalog, piece, entry, at) if entry.endswith("/") else [entry]
    return paths


def _new_folder(catalog: Catalog, piece: Slice, folder: str, at: datetime) -> list[str]:
    """Git lists a new folder as one entry. Its files are those declared, or first committed."""
    if declared := [path for path in declared_files(catalog, piece) if path.startswith(folder)]:
        return declared
    history = catalog.history
    born = {path: history.touches[path][-1].authored_at for path in history.matching(folder)}
    first = min((time for time in born.values() if time >= at), default=None)
    return [path for path, time in born.items() if time == first]


def _settled(catalog: Catalog, logged: list[str]) -> list[str]:
    return [path for path in map(catalog.history.settle, logged) if path]
