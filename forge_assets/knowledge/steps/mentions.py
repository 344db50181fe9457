"""Links each statement to the files and the entities that it names."""

import re
from collections.abc import Iterator

from forge_assets.delivery.steps.slice_files import MAX_FILES_PER_PATTERN
from forge_assets.graph.builder import earliest
from forge_assets.knowledge.steps.drafts import KnowledgeNodes, knowledge
from forge_assets.knowledge.tables import Knowledge, entity_id
from forge_assets.knowledge.technologies import technologies_in
from forge_assets.model.paths import posix

_PATH = re.compile(
    r"(?<![\w/:.-])[\w.@*-]{0,100}[\w*](?:[/\\][\w.@*-]{0,100})+|(?<=`)[\w.-]{1,100}\.\w{1,6}(?=`)"
)
_IDENTIFIER = re.compile(r"`([A-Za-z][\w-]{2,40})`|\b([A-Z][a-z]+(?:[A-Z][a-z]+)+)\b")


def link_mentions(nodes: KnowledgeNodes, merged: dict[str, str]) -> None:
    graph, history = nodes.graph, nodes.history
    declared = sorted(
        (n.title for n in nodes.nodes.values() if n.type == "Entity"), key=len, reverse=True
    )
    by_name = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, declared))})(?!\w)", re.I)
    for node in [node for node in nodes.nodes.values() if node.type != "Entity"]:
        text = (
            node.body
            if node.origin == "plan"
            else f"{node.title}.\n{node.body}\n{node.rationale or ''}"
        )
        node.paths = list(dict.fromkeys(_paths(nodes, f"{text}\n{node.context or ''}")))
        for entry in node.paths:
            is_file = "*" not in entry and not entry.endswith("/")
            files = [entry] if is_file else history.matching(entry)
            for path in files if len(files) <= MAX_FILES_PER_PATTERN else []:
                file_id = history.file_id(path, node.occurred_at if is_file else None, node.source)
                graph.link(
                    node.id,
                    "mentions",
                    file_id,
                    node.occurred_at,
                    "names-path",
                    1 if is_file else 0.7,
                )
        names = [technology.name for technology in technologies_in(text)]
        names += by_name.findall(text) if declared else []
        if node.origin != "plan":  # plans name a great many functions in passing
            names += [quoted or camel for quoted, camel in _IDENTIFIER.findall(text)]
        for name in dict.fromkeys(names):
            entity = _entity(nodes, merged, name, node)
            graph.link(node.id, "mentions", entity.id, node.occurred_at, "names-entity", 0.9)


def _paths(nodes: KnowledgeNodes, text: str) -> Iterator[str]:
    """Words such as `and/or` look like paths, so each must be known or have a file's suffix."""
    likely = [word for word in text.split() if "/" in word or "\\" in word or "." in word[:-1]]
    for found in _PATH.findall(" ".join(likely)):
        path = posix(found.rstrip("."))
        if known := nodes.history.known(path):
            yield known
        elif "*" in path or nodes.history.matching(path):
            yield path if "*" in path else path.rstrip("/") + "/"
        elif re.fullmatch(r"[\w@-]+(?:/[\w.@-]+)+\.[a-z]{1,5}", path):
            yield path


def _entity(nodes: KnowledgeNodes, merged: dict[str, str], name: str, by: Knowledge) -> Knowledge:
    key = merged.get(entity_id(name), entity_id(name)).removeprefix("Entity:")
    entity = nodes.nodes.get(f"Entity:{key}")
    if entity is None:
        entity = nodes.add(knowledge("Entity", key, name, by.occurred_at, by.source))
        entity.origin = "mention"
    entity.occurred_at = (
        entity.occurred_at and by.occurred_at and earliest(entity.occurred_at, by.occurred_at)
    )
    return entity
