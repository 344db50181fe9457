"""Gives each session's person the name that their commits have."""

import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from msgspec.structs import astuple

from forge_assets.agents.identity import identity_of
from forge_assets.agents.records import SessionRecord
from forge_assets.code.authors import persons
from forge_assets.code.git_log import Repository, address_hash
from forge_assets.code.history import History
from forge_assets.engine.step import Rows, step
from forge_assets.model.table import Row
from forge_assets.model.text import decode
from forge_assets.store.git import GitError, git


class Renamed(Row):
    """A session's git identity, where git now shows it under another name."""

    table = "renamed_people"
    name: str | None
    address_hash: str
    person: str


class Signature(Row):
    """A git identity that sessions have. Unlike them, it seldom changes."""

    table = "signatures"
    address_hash: str
    name: str


@step(writes=(Signature,), group="ingest")
def signatures(sessions: list[SessionRecord]) -> Rows:
    pairs = {(s.address_hash, s.person or "") for s in sessions if s.address_hash}
    return [Signature(*pair) for pair in sorted(pairs)]


@step(writes=(Renamed,), group="ingest")
def people(identities: list[Signature], history: History, root: Path, _git: Repository) -> Rows:
    """`.mailmap` decides. Failing that, one name that has the same address does."""
    commits = history.commits
    person_of = persons(commits)
    signed: dict[str | None, set[str]] = defaultdict(set)
    for commit in commits if identities else ():
        signed[commit.address_hash].add(person_of[commit.author])
    mapped = _mailmap_addresses(root) if identities else {}
    for address, name in map(astuple, identities):
        now = identity_of(_canonical(root, name, mapped[address])) if address in mapped else None
        person, others = (now and now.name) or name, signed[(now and now.address_hash) or address]
        if person not in person_of and len(others) == 1:
            [person] = others
        if (person := person_of.get(person, person)) != name:
            yield Renamed(name or None, address, person)


def _mailmap_addresses(root: Path) -> dict[str, str]:
    """Those that the mailmaps name, by their hash."""
    texts = []
    for asked in (("rev-parse", "--show-toplevel"), ("config", "--path", "mailmap.file")):
        with suppress(GitError, OSError):
            path = root / git(root, *asked).strip()
            path = path / ".mailmap" if path.is_dir() else path
            texts += [decode(path.read_bytes())] if path.is_file() else []
    with suppress(GitError):
        texts.append(git(root, "cat-file", "blob", git(root, "config", "mailmap.blob").strip()))
    return {address_hash(found): found for found in re.findall(r"<([^<>\s]+)>", "".join(texts))}


def _canonical(root: Path, name: str, address: str) -> str:
    with suppress(GitError):
        return git(root, "check-mailmap", "--stdin", stdin=f"{name} <{address}>")
    return name
