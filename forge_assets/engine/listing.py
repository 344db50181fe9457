"""Lists the source files, and sums up how they look. Every read command does this."""

from collections.abc import Iterable

from forge_assets.engine.source import Source, SourceFile
from forge_assets.model import masking
from forge_assets.sources import SOURCES
from forge_assets.store.files import digest_of
from forge_assets.store.personal import load_personal
from forge_assets.store.workspace import Workspace

Listing = dict[str, list[SourceFile]]


def list_files(workspace: Workspace, sources: Iterable[Source] = SOURCES) -> Listing:
    listing = {source.name: list(source.find(workspace)) for source in sources}
    personal = load_personal(workspace)
    for files in listing.values() if personal.forgotten_files else ():
        files[:] = [file for file in files if not personal.forgets(file.name)]
    return listing


def reader_version(source: Source) -> str:
    return f"{source.version}.{masking.VERSION}"


def source_digest(source: Source, files: list[SourceFile]) -> str:
    return digest_of([reader_version(source), [(file.name, file.fingerprint) for file in files]])


def listing_digest(listing: Listing) -> str:
    return digest_of([source_digest(source, listing[source.name]) for source in SOURCES])
