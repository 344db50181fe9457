"""Finds the instruction files, the specs and the ordinary docs, and reads each in its own way."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from forge_assets.engine.source import BadRecordError, Source, SourceFile
from forge_assets.knowledge.sources.adr_status import standing_of
from forge_assets.knowledge.sources.documents import document, documents
from forge_assets.knowledge.sources.instruction_files import home_of, imports_of, overridden_by
from forge_assets.knowledge.sources.rows import MAX_BYTES, Document, Passage
from forge_assets.knowledge.sources.scopes import front_matter, scope_of
from forge_assets.knowledge.tables import Origin
from forge_assets.model.paths import resolved
from forge_assets.store.files import digest_of
from forge_assets.store.workspace import Workspace
from forge_assets.text.masking import mask_name
from forge_assets.text.patterns import lazy

MAX_HOPS = 5
_SPEC = lazy(
    r"(?:^|/)(?:specs/\d+-[^/]+/(?:spec|plan|research)|\.kiro/specs/[^/]+/(?:requirements|design)"
    r"|openspec/(?P<change>changes/(?!archive/)[^/]+/)?(?:specs/.+/spec|design))\.md$",
    re.I,
)
_SECTION = lazy(r"\b(?:decisions?|constraints?|invariants|non-negotiables|principles)\b", re.I)
_STATUS = lazy(r"^[-* ]*status\**:[* ]*(.+)", re.M | re.I)
_HAS_SECTION = lazy(rf"^#.*{_SECTION.pattern}", re.M | re.I)


def _find(workspace: Workspace) -> Iterator[SourceFile]:
    paths = documents(workspace)
    loaders = _loaders(workspace, paths)
    for path in dict.fromkeys([*loaders, *paths]):
        if path in loaders:
            file = document(workspace, path, partial(_read_instructions, loaders[path]))
            file.fingerprint += digest_of(loaders[path])
            yield file
        elif path.lower().endswith((".md", ".mdx")) and home_of(path) is None:
            yield document(workspace, path, _read_spec if _SPEC.search(path) else _read_doc)


def _loaders(workspace: Workspace, paths: list[str]) -> dict[str, dict[str, str]]:
    """For each file, the instruction files that load it, with their front matter.

    That is parsed only when it changes, as every read command comes here.
    A link stands for its target.
    """
    overridden = set(map(overridden_by, paths))
    own = [path for path in paths if home_of(path) is not None and path.lower() not in overridden]
    loaders: dict[str, dict[str, str]] = {}
    for start in own:
        matter, seen, waiting = "", set(), [(start, 0)]
        for named, hops in waiting:
            target = resolved(workspace.root / named)
            is_inside = target.is_relative_to(workspace.root)
            path = target.relative_to(workspace.root).as_posix() if is_inside else named
            if path in seen or (hops and not (is_inside and target.is_file())):
                continue
            seen.add(path)
            text = ""
            with suppress(OSError, BadRecordError):  # reading it will say what is wrong
                text = document(workspace, path, _read_doc).text(MAX_BYTES)
            if hops and "." not in target.name and (not text or text.startswith("#!")):
                continue  # a program
            matter = matter if hops else front_matter(text)
            loaders.setdefault(path, {})[start] = matter
            waiting += [(other, hops + 1) for other in imports_of(path, text) if hops < MAX_HOPS]
    return loaders


def _read_instructions(loaders: dict[str, str], file: SourceFile) -> list[Document]:
    from forge_assets.knowledge.sources.instructions import read_instructions

    found = _document(file, "instructions", [*read_instructions(file.prose(MAX_BYTES), file.name)])
    scope = (entry for loader in loaders.items() for entry in scope_of(*loader))
    found.scope = [*map(mask_name, dict.fromkeys(scope))]
    return [found]


def _read_spec(file: SourceFile) -> list[Document]:
    from forge_assets.knowledge.sources.specs import read_spec

    text = file.prose(MAX_BYTES)
    passages = [*read_spec(text)]
    stated = {passage.line for passage in passages}
    found = _document(file, "spec", [*passages, *(n for n in _notes(text) if n.line not in stated)])
    is_change = (place := _SPEC.search(file.name)) and place["change"]
    written = _STATUS.search(re.split(r"(?m)^## ", text)[0])
    found.status = "proposed" if is_change else standing_of(written and written[1])
    return [found]


def _read_doc(file: SourceFile) -> list[Document]:
    with suppress(OSError, BadRecordError):  # most docs hold nothing for us, so none is a reject
        return [_document(file, "doc", found)] if (found := _notes(file.prose(MAX_BYTES))) else []
    return []


def _notes(text: str) -> list[Passage]:
    """The sections that are headed as decisions or constraints."""
    if not _HAS_SECTION.search(text):
        return []
    from forge_assets.knowledge.sources.instructions import read_notes

    return [*read_notes(text, _SECTION)]


def _document(file: SourceFile, origin: Origin, passages: list[Passage]) -> Document:
    modified_at = datetime.fromtimestamp(int(file.path.stat().st_mtime), UTC)
    return Document(file.name, origin, passages, modified_at, [])


SOURCE = Source(
    "documents",
    "Agents' instruction files, specs, and the decisions and constraints in ordinary docs.",
    (Document,),
    _find,
    __name__,
    mirrored=True,
)
