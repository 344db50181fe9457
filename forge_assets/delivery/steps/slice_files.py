"""Which files a slice touched when it has no commit to say so."""

from datetime import datetime

from forge_assets.code.files import FileNames
from forge_assets.delivery.sources.run_records import SliceRecord
from forge_assets.model.settings import Settings
from forge_assets.model.times import earliest

MAX_FILES_PER_PATTERN = 20
"""A scope entry that matches more files says nothing about which of them a slice touched."""


def touched_files(
    names: FileNames, scope: list[str], result: SliceRecord, at: datetime, settings: Settings
) -> tuple[list[str], str, float]:
    """The files by the best evidence that there is, with its rule and confidence."""
    if (logged := _settled(names, result.files or [])) or result.status != "failed":
        return logged, "logged-files", 1.0
    declared = _declared_files(names, scope)
    bookkeeping = (".forge/", *(f"{folder}/" for folder in settings.plan_folders))
    orphans = []
    for entry in _settled(names, result.orphans or []):
        if not entry.startswith(bookkeeping):
            orphans += _new_folder(names, declared, entry, at) if entry.endswith("/") else [entry]
    # Orphans are everything dirty in the tree, unrelated edits included.
    return (orphans, "orphans", 0.8) if orphans else (declared, "declared-scope", 0.5)


def _declared_files(names: FileNames, scope: list[str]) -> list[str]:
    paths = []
    for entry in _settled(names, scope):
        inside = names.matching(entry)
        if not inside and "*" not in entry and not entry.endswith("/"):
            paths.append(entry)
        elif len(inside) <= MAX_FILES_PER_PATTERN:
            paths += inside
    return paths


def _new_folder(names: FileNames, declared: list[str], folder: str, at: datetime) -> list[str]:
    """Git lists a new folder as one entry. Its files are those declared, or first committed."""
    if inside := [path for path in declared if path.startswith(folder)]:
        return inside
    added = {path: names.added_at(path) for path in names.matching(folder)}
    first = earliest(*(time for time in added.values() if time and time >= at))
    return [path for path, time in added.items() if time == first]


def _settled(names: FileNames, logged: list[str]) -> list[str]:
    return [path for path in map(names.settle, logged) if path]
