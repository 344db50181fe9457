"""Turns staged candidates into a knowledge file: resolved, validated, and with nothing repeated."""

from pathlib import Path

from msgspec.structs import replace

from forge_assets.code.tables import File
from forge_assets.knowledge.names import candidates, resolve
from forge_assets.knowledge.sources.recorded import dump_recorded, validate
from forge_assets.knowledge.sources.rows import (
    KNOWLEDGE_FOLDER,
    MAX_BYTES,
    CitedBug,
    KnowledgeFile,
    RecordedEdge,
    RecordedNode,
)
from forge_assets.knowledge.tables import IN_FORCE, entity_id
from forge_assets.model.errors import UsageError
from forge_assets.model.paths import is_absolute, posix, resolved
from forge_assets.model.table import node_id
from forge_assets.model.text import slug
from forge_assets.store.files import digest_of, unique_name, write_atomically
from forge_assets.store.reader import Graph

_HAS_EDGE = "SELECT 1 FROM edges WHERE src = $src AND dst = $dst AND type = $type"
_NOT_IN_FORCE = "SELECT 1 FROM knowledge WHERE id = $id AND status <> $in_force"
_RECORDED = "SELECT 1 FROM nodes WHERE id = $id AND (props ->> 'origin') IS DISTINCT FROM 'mention'"
_BUGS = "SELECT id, title, fingerprint FROM bugs WHERE list_contains($ends, id)"


def prepare(
    graph: Graph, root: Path, staged: KnowledgeFile
) -> tuple[KnowledgeFile, dict[str, str]]:
    """What is new in a staged file, whose node ids are the caller's keys, and each key's id."""
    ids = {node.id: _node_id(node) for node in staged.nodes}

    def end_id(typed: str) -> str:
        return ids.get(typed) or _stored(graph, root, typed)

    def edges() -> list[RecordedEdge]:
        return [replace(e, src=end_id(e.src), dst=end_id(e.dst)) for e in staged.edges]

    for key, new_id in ids.items():
        # Going back to an old decision makes a new one, and leaves the old one replaced.
        claims = [edge for edge in edges() if (edge.src, edge.type) == (new_id, "supersedes")]
        is_old = graph.rows(_NOT_IN_FORCE, id=new_id, in_force=IN_FORCE)
        if is_old and any(_is_new(graph, edge) for edge in claims):
            ids[key] = f"{new_id}-{digest_of([edge.dst for edge in claims])[:4]}"
    nodes = list({ids[node.id]: replace(node, id=ids[node.id]) for node in staged.nodes}.values())
    record = replace(staged, nodes=nodes, edges=edges())
    validate(record)
    record.nodes = [node for node in nodes if not graph.rows(_RECORDED, id=node.id)]
    record.edges = [edge for edge in record.edges if _is_new(graph, edge)]
    ends = [end for edge in record.edges for end in (edge.src, edge.dst)]
    bugs = graph.rows(_BUGS, ends=ends)
    record.bugs = [CitedBug(bug["id"], bug["title"], bug["fingerprint"] or "") for bug in bugs]
    return record, ids


def write_record(root: Path, record: KnowledgeFile) -> str | None:
    """A name of its own for each file is what lets two branches merge without conflict."""
    if not (record.nodes or record.edges or record.merges or record.dismissals):
        return None
    topic = _short_name(record.summary or (record.nodes[0].title if record.nodes else "links"))
    name = f"{KNOWLEDGE_FOLDER}/{record.recorded_at:%Y-%m-%d}-{topic}-{unique_name()[:6]}.yaml"
    content = dump_recorded(record)
    if len(content) > MAX_BYTES:
        raise UsageError("That is over the limit of 1 MB for one file. Record it in several.")
    if not resolved(root / KNOWLEDGE_FOLDER).is_relative_to(root):
        raise UsageError(f"{KNOWLEDGE_FOLDER} links out of the project, so nothing was recorded.")
    write_atomically(root / name, content)
    return name


def _node_id(node: RecordedNode) -> str:
    """By content, so that recording the same thing twice, or on two branches, gives one node."""
    if node.type == "Entity":
        return entity_id(node.title)
    content = [node.title, node.body, node.rationale, node.status]
    return node_id(node.type, f"{_short_name(node.title)}-{digest_of(content)[:8]}")


def _short_name(text: str) -> str:
    """Stored ids hold it, so it must stay as it is: six words, in ASCII."""
    words = slug(text.lower().encode("ascii", "replace").decode()).split("-")
    return "-".join(words[:6])[:50] or "note"


def _stored(graph: Graph, root: Path, typed: str) -> str:
    """A stored node, or a file of the project that no commit has yet."""
    path = posix(typed.removeprefix(File.id_of("")))
    is_inside = not is_absolute(path) and not path.startswith("..")
    is_file = is_inside and len(path) < 250 and (root / path).is_file()
    return File.id_of(path) if is_file and not candidates(graph, typed) else resolve(graph, typed)


def _is_new(graph: Graph, edge: RecordedEdge) -> bool:
    return not graph.rows(_HAS_EDGE, src=edge.src, dst=edge.dst, type=edge.type)
