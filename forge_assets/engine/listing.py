"""Lists the source files, and sums up how they look. Every read command does this."""

from collections.abc import Iterable

from forge_assets.engine.source import Source, SourceFile
from forge_assets.engine.versions import code_version
from forge_assets.store.files import digest_of
from forge_assets.store.personal import load_personal
from forge_assets.store.workspace import Workspace

Listing = dict[Source, list[SourceFile]]


def list_files(workspace: Workspace, sources: Iterable[Source]) -> Listing:
    personal = load_personal(workspace)
    return {
        s: [file for file in s.find(workspace) if not personal.forgets(file.name)] for s in sources
    }


def source_digest(source: Source, files: list[SourceFile]) -> str:
    return digest_of(
        [code_version(source.module), [(file.name, file.fingerprint) for file in files]]
    )


def listing_digest(listing: Listing) -> str:
    return digest_of([source_digest(*listed) for listed in listing.items()])
