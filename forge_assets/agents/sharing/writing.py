"""Keeps this person's subfolder of each share up to date."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec

from forge_assets.agents.identity import own_identity
from forge_assets.agents.records import SessionRecord, Tenure, TranscriptRow
from forge_assets.agents.sharing.layout import (
    FORMAT,
    MANIFEST,
    PART,
    TABLES,
    TOMBSTONES,
    Manifest,
    origin_of,
    own_folder,
    tombstone,
)
from forge_assets.agents.sharing.outgoing import Outgoing, OwnRows
from forge_assets.agents.sharing.places import Places
from forge_assets.agents.steps.paths import Checkout
from forge_assets.engine.runner import Build, open_build
from forge_assets.engine.step import Catalog
from forge_assets.engine.versions import code_version
from forge_assets.model.errors import ForgeAssetsError, StoreError
from forge_assets.store.database import Scratch, json_lines, literal, parquet, run
from forge_assets.store.files import digest_of, read_cached, remove, write_atomically, write_json
from forge_assets.store.personal import Share, load_personal
from forge_assets.store.tables import encode_by_table, read_manifest
from forge_assets.store.workspace import Workspace

_WAIT_SECONDS = 3.0


class _Written(msgspec.Struct):
    """What a subfolder was last made from. It is kept in the cache."""

    basis: str
    """A hash of all its inputs, so that a refresh with nothing new takes no lock."""
    terms: str
    """A hash of those that can take rows back. Only they change a share that is stopped."""
    manifest: Manifest
    shards: dict[str, str]
    """A hash of each shard's inputs."""


def update_shares(catalog: Catalog, workspace: Workspace, warn: Callable[[str], None]) -> None:
    """A share that cannot be written is a warning, and the next refresh tries again."""
    for share in load_personal(workspace).shares:
        try:
            if not share.is_stopped or (own_folder(workspace, share) / MANIFEST).is_file():
                update_share(catalog, workspace, share, _WAIT_SECONDS)
        except (ForgeAssetsError, OSError) as error:
            warn(f"The share in {share.path} is not up to date. {error}")


def update_share(catalog: Catalog, workspace: Workspace, share: Share, wait_seconds: float) -> None:
    if not Path(share.path).is_dir():  # making it would hide a drive that is not mounted
        raise StoreError("The folder cannot be reached. The next refresh tries again.")
    folder = own_folder(workspace, share)
    if folder.is_symlink():
        raise StoreError(f"{folder} is a link. Remove it.")
    note = workspace.cache / f"share-{digest_of(str(folder))}.json"
    last = read_cached(note, _Written)
    is_same = last and (
        last.terms == _terms(workspace) if share.is_stopped else last.basis == _basis(workspace)
    )
    if last and is_same and _is_in_place(folder, last.manifest):
        return
    with workspace.locked(wait_seconds), open_build(catalog, workspace) as build:
        if share in load_personal(workspace).shares:  # another command may have just changed it
            write_json(note, _write(build, share, folder, read_cached(note, _Written)))


def _basis(workspace: Workspace) -> str:
    archive = read_manifest(workspace.archive)
    return digest_of([archive and archive.mark, load_personal(workspace), code_version(__name__)])


def _terms(workspace: Workspace) -> str:
    return digest_of([_forgotten(workspace), code_version(__name__)])


def _forgotten(workspace: Workspace) -> list[str]:
    blocks = load_personal(workspace).blocks
    return sorted({tombstone(key) for b in blocks for key in (*b.sessions, *b.ids, *b.files)})


def _is_in_place(folder: Path, manifest: Manifest) -> bool:
    has_manifest = read_cached(folder / MANIFEST, Manifest) == manifest
    return has_manifest and all((folder / name).is_file() for name in manifest.files)


def places_of(build: Build) -> Places:
    places: Places = build.call(Places, "")
    places.weigh_sessions(build.stores.archive)
    return places


def _write(build: Build, share: Share, folder: Path, last: _Written | None) -> _Written:
    """Files go first and the manifest last, so that a reader never sees half a change."""
    workspace, archive, places = build.workspace, build.stores.archive, places_of(build)
    before = read_cached(folder / MANIFEST, Manifest)
    old = {name for name in before.files if _is_whole(folder / name)} if before else set()
    only = _keys(folder, old, "id", "session_id") if share.is_stopped else None
    tenures = [path.name for path in archive.files(Tenure).values()]
    common = [share, code_version(__name__), build.parts(Checkout), tenures, places.foreign_until]
    parts, shards, own = dict[str, list[str]](), {}, own_identity(workspace.root)
    for shard in sorted(archive.files(SessionRecord)):
        files = [archive.files(table).get(shard, Path()).name for table in TABLES.values()]
        shards[shard] = digest_of([common, files])
        names = last.manifest.parts.get(shard, []) if last else []
        if not (last and last.shards.get(shard) == shards[shard] and old.issuperset(names)):
            outgoing = Outgoing(build.call(OwnRows, shard), places, only)
            rows = outgoing.rows(own, has_text=share.has_text)
            names = sorted(_save(rows, folder, build.scratch))
        if names:
            parts[shard] = names
    kept = {name for names in parts.values() for name in names}
    gone = {*_forgotten(workspace), *(before.forgotten if before else ())}
    back = _keys(folder, kept - old, *TOMBSTONES)
    if dropped := _keys(folder, old - kept, *TOMBSTONES[:2]) - back:
        # Readers delete what is now held back. They keep what only a former clone had read.
        dropped -= _keys(folder, kept, *TOMBSTONES)
        gone |= dropped & _values(map(archive.relation, TABLES.values()), TOMBSTONES[:2])
    origin, forgotten = origin_of(workspace.root), sorted(gone - back)
    manifest = Manifest(
        version=FORMAT, project=origin, has_text=share.has_text, parts=parts, forgotten=forgotten
    )
    if before != manifest:
        write_json(folder / MANIFEST, manifest)
    for path in folder.iterdir():
        if (PART.match(path.name) and path.name not in kept) or path.name.endswith(".part"):
            remove(path)
    return _Written(_basis(workspace), _terms(workspace), manifest, shards)


def _keys(folder: Path, names: set[str], *columns: str) -> set[str]:
    """The values of some columns in some of a share's files."""
    tables = ((TABLES[name.partition("-")[0]], folder / name) for name in names)
    return _values((parquet(table, [path]) for table, path in tables), columns)


def _values(relations: Iterable[str], columns: Iterable[str]) -> set[str]:
    selects = [f"SELECT unnest([{', '.join(columns)}]) FROM {rows}" for rows in relations]
    return {value for (value,) in run(" UNION ".join(selects))} if selects else set()


def _is_whole(path: Path) -> bool:
    return path.is_file() and digest_of(path.read_bytes()) in path.name


def _save(rows: Iterable[TranscriptRow], folder: Path, scratch: Scratch) -> Iterator[str]:
    for table, lines in encode_by_table(rows).items():
        source, aside = json_lines(table, scratch.file(lines)), scratch.file()
        run(f"COPY (FROM {source}) TO {literal(aside)} (FORMAT parquet, COMPRESSION zstd)")
        content = aside.read_bytes()
        name = f"{table.table}-{digest_of(content)}.parquet"
        if not _is_whole(folder / name):
            write_atomically(folder / name, content)
        yield name
