"""Lists the source files, and sums up how they look. Every read command does this."""

from collections.abc import Iterable

from forge_assets.engine.source import Source, SourceFile
from forge_assets.engine.versions import code_version
from forge_assets.store.files import digest_of
from forge_assets.store.personal import is_among, load_personal
from forge_assets.store.workspace import Workspace

Listing = dict[Source, list[SourceFile]]


def list_files(workspace: Workspace, sources: Iterable[Source]) -> Listing:
    gone = load_personal(workspace).forgotten_files
    return {s: [f for f in s.find(workspace) if not is_among(f.name, gone)] for s in sources}


def source_digest(source: Source, files: list[SourceFile]) -> str:
    marks = [(file.name, file.fingerprint, file.surroundings) for file in files]
    return digest_of([code_version(source.module), marks])


def listing_digest(listing: Listing) -> str:
    return digest_of([source_digest(*listed) for listed in listing.items()])
