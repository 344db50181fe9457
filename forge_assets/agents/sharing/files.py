"""Presents a teammate's share as source files: its manifest, and each shard of sessions."""

from collections.abc import Iterator
from functools import partial

from forge_assets.agents.sharing.layout import load_manifest, own_folder
from forge_assets.engine.source import BadRecordError, SourceFile, fingerprint
from forge_assets.model.table import Row
from forge_assets.store.personal import TranscriptFolder

_EXPANSION = 10
"""Roughly how many bytes of a log take as long to read as one byte of a share."""


def shared_files(file: SourceFile, folder: TranscriptFolder) -> Iterator[SourceFile]:
    """`file` is the manifest. This person's own share is skipped, as the archive has it all."""
    own = {own_folder(file.workspace, share).name for share in file.context.personal.shares}
    if file.path.parent.name in own:
        return
    file.read = partial(_read, None, folder)
    yield file
    try:
        manifest = load_manifest(file.path)
    except BadRecordError:  # reading the manifest reports it
        return
    for key, names in manifest.parts.items():
        paths = [file.path.with_name(name) for name in names]
        marks = [fingerprint(path) for path in paths]
        # The manifest changes with any part, so take only the hash of the folder's options from it.
        options = file.fingerprint.rpartition(" ")[2]
        mark = " ".join([*names, *marks, options])
        part = file.another(f"{file.name}/{key}", mark, partial(_read, names, folder))
        part.location = file.location
        sizes = (int(each.partition(":")[0]) for each in marks if each != "gone")
        part.size = _EXPANSION * sum(sizes)
        yield part


def _read(names: list[str] | None, folder: TranscriptFolder, file: SourceFile) -> list[Row]:
    from forge_assets.agents.commands.facts import with_facts
    from forge_assets.agents.sharing.incoming import read_part

    return with_facts(read_part(file, names, folder))
