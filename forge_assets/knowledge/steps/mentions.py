"""Links each statement to the files and the entities that it names."""

import re
from collections.abc import Iterator

from msgspec.structs import asdict

from forge_assets.code.files import FileMention, FileNames
from forge_assets.code.tables import File
from forge_assets.delivery.steps.slice_files import MAX_FILES_PER_PATTERN
from forge_assets.engine.step import Rows, step
from forge_assets.knowledge.steps.drafts import Draft, FullDraft, StatedEdge, draft, stated
from forge_assets.knowledge.steps.recorded import Recorded
from forge_assets.knowledge.tables import entity_id
from forge_assets.knowledge.technologies import technologies_in
from forge_assets.model.bookkeeping import Alias, Reject
from forge_assets.model.paths import posix
from forge_assets.model.table import key_of
from forge_assets.model.times import earliest
from forge_assets.text.patterns import lazy

_PATH = lazy(
    r"(?<![\w/:.-])[\w.@*-]{0,100}[\w*](?:[/\\][\w.@*-]{0,100})+|(?<=`)[\w.-]{1,100}\.\w{1,6}(?=`)"
)
_IDENTIFIER = lazy(r"`([A-Za-z][\w-]{2,40})`|\b([A-Z][a-z]+(?:[A-Z][a-z]+)+)\b")
# A single word in backticks is most often a common one, such as `draft`.
_COMPOUND = lazy(r"[^\W_][_-]+[^\W_]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[a-z]\d+[a-z]")
_NOT_A_THING = lazy(r"(?i:[\da-f-]{7,}$|adr[-_]?\d)|[A-Z]+-\d+$|.*(?:NNN|YYYY|XXX)")


@step(writes=(FullDraft,), adds=(StatedEdge, FileMention, Alias, Reject))
def mentions(drafts: list[Draft], recorded: Recorded, names: FileNames) -> Rows:
    nodes: dict[str, Draft] = {}
    for node in drafts:
        first = nodes.setdefault(node.id, node)  # two branches may record the very same thing
        differs = (first.title, first.body) != (node.title, node.body)
        if differs and node.origin == "recorded" and node.type != "Entity":
            yield Reject(node.source, None, f"a node's id collides with one in {first.source}")
    declared = [node.title for node in nodes.values() if node.type == "Entity"]
    declared.sort(key=len, reverse=True)
    by_name = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, declared))})(?!\w)", re.I)
    # What someone has linked or merged stays an entity, however it is spelt.
    cited = {end for file in recorded.files for edge in file.edges for end in (edge.src, edge.dst)}
    cited |= {*recorded.merged, *recorded.merged.values()}
    for node in [node for node in nodes.values() if node.type not in ("Entity", "Note")]:
        whole = f"{node.title}.\n{node.body}\n{node.rationale or ''}"
        text = node.body if node.origin == "plan" else whole
        about = f"{text}\n{node.context or node.heading or ''}"
        may_be_new = node.line is None or node.origin == "adr"
        node.paths = list(dict.fromkeys(_paths(names, about, may_be_new=may_be_new)))
        yield from _files(node, names)
        named = technologies_in(text)
        named += by_name.findall(text) if declared else []
        if node.origin in ("adr", "recorded"):  # the others name a great many functions in passing
            found = (quoted or camel for quoted, camel in _IDENTIFIER.findall(text))
            named += [n for n in found if _is_a_thing(n) or entity_id(n) in cited]
        for name in dict.fromkeys(named):
            key = key_of(recorded.merged.get(entity_id(name), entity_id(name)))
            at = node.occurred_at
            new = draft("Entity", key, name, at, node.source, "mention")
            entity = nodes.setdefault(new.id, new)
            entity.occurred_at = entity.occurred_at and at and earliest(entity.occurred_at, at)
            yield stated(node.id, "mentions", entity.id, at, "names-entity", 0.9)
    yield from (FullDraft(**asdict(node)) for node in nodes.values())
    yield from (Alias(alias, into) for alias, into in recorded.merged.items() if into in nodes)


def _is_a_thing(identifier: str) -> bool:
    return bool(_COMPOUND.search(identifier)) and not _NOT_A_THING.match(identifier)


def _files(node: Draft, names: FileNames) -> Rows:
    for entry in node.paths:
        is_file = "*" not in entry and not entry.endswith("/")
        files = [entry] if is_file else names.matching(entry)
        at, confidence = node.occurred_at, 1.0 if is_file else 0.7
        for path in files if len(files) <= MAX_FILES_PER_PATTERN else []:
            yield FileMention(path, at if is_file else None, node.source)
            yield stated(node.id, "mentions", File.id_of(path), at, "names-path", confidence)


def _paths(names: FileNames, text: str, *, may_be_new: bool) -> Iterator[str]:
    """Words such as `and/or` look like paths, so each must be known or have a file's suffix."""
    likely = [word for word in text.split() if "/" in word or "\\" in word or "." in word[:-1]]
    for found in _PATH.findall(" ".join(likely)):
        path = posix(found.rstrip("."))
        if known := names.known(path):
            yield known
        elif "*" in path or names.matching(path):
            yield path if "*" in path else path.rstrip("/") + "/"
        elif may_be_new and re.fullmatch(r"[\w@-]+(?:/[\w.@-]+)+\.[a-z]{1,5}", path):
            yield path
