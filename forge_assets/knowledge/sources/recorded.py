"""Reads and writes the files under `docs/knowledge/`."""

import re
from typing import Any

import msgspec
import yaml

from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.knowledge.sources.rows import MAX_BYTES, KnowledgeFile
from forge_assets.model.edges import EDGE_ENDS, KNOWLEDGE_EDGES, KNOWLEDGE_TYPES
from forge_assets.model.errors import UsageError, unknown_name
from forge_assets.model.table import type_of
from forge_assets.model.times import iso, parse_time
from forge_assets.store.files import FORMAT
from forge_assets.text.masking import mask, mask_name

MAX_VALUES = 100_000
RECORDABLE_TYPES = (*KNOWLEDGE_TYPES, "Bug")
RECORDABLE_STATUSES = ("accepted", "proposed", "rejected", "deprecated")
_KEYS = {"from": "src", "to": "dst", "recordedat": "recorded_at", "content": "body"}
_FREE_TEXT = ("title", "body", "rationale", "summary")


def load_yaml(text: str) -> Any:
    """YAML or JSON, with every scalar a string and every key in lower case."""
    budget = iter(range(MAX_VALUES))  # anchors can make a small file a huge value

    def plain(value: Any, key: str = "") -> Any:
        if next(budget, None) is None:
            raise BadRecordError(f"it holds over {MAX_VALUES:,} values")
        if isinstance(value, dict):
            given = ((str(k).lower(), v) for k, v in value.items() if v not in ("", "null", "~"))
            return {name: plain(inner, name) for name, inner in given}
        if isinstance(value, list):
            return [plain(inner) for inner in value]
        return mask(value).strip() if key in _FREE_TEXT else mask_name(value or "").strip()

    try:
        if len(text) > MAX_BYTES or re.search(r"[\[{]{200}|(?:- ){200}", text):
            raise BadRecordError("it is over the limit of 1 MB, or nested over 200 levels deep")
        spaced = re.sub(r"(?m)^\t+", lambda tabs: "  " * len(tabs[0]), text)
        return plain(yaml.load(spaced, yaml.BaseLoader))
    except RecursionError:
        raise BadRecordError("it is nested too deeply") from None
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise BadRecordError(f"it is not valid YAML{where}") from None


def field_names(values: Any) -> Any:
    """Accept `from` and `to` for an edge's ends."""
    if isinstance(values, dict):
        return {_KEYS.get(key, key): field_names(inner) for key, inner in values.items()}
    return [field_names(inner) for inner in values] if isinstance(values, list) else values


def read_recorded(file: SourceFile) -> KnowledgeFile:
    values = field_names(load_yaml(file.prose(MAX_BYTES)))
    if not isinstance(values, dict) or "recorded_at" not in values:
        raise BadRecordError("it is not a knowledge file: recordedAt is missing")
    if (version := str(values.pop("version", FORMAT))) != str(FORMAT):
        cause = f"it has format {version:.10}, but this release reads {FORMAT}; upgrade"
        raise BadRecordError(cause)
    try:
        values |= {"source": file.name, "recorded_at": parse_time(str(values["recorded_at"]))}
        record = msgspec.convert(values, KnowledgeFile, strict=False)
        validate(record)
    except (ValueError, UsageError) as error:
        raise BadRecordError(mask(str(error))) from None
    return record


def known_spelling(kind: str, typed: str, names: tuple[str, ...]) -> str:
    plain = re.sub(r"[\s_-]", "", typed).lower()
    for name in names:
        if name.replace("_", "").lower() == plain:
            return name
    raise unknown_name(kind, typed, names)


def validate(record: KnowledgeFile) -> None:
    for node in record.nodes:
        node.type = known_spelling("node type", node.type, RECORDABLE_TYPES)
        node.status = known_spelling("status", node.status, RECORDABLE_STATUSES)
        if not node.title or not node.id.startswith(f"{node.type}:"):
            raise UsageError(f"A {node.type} needs a title, and an id that starts `{node.type}:`.")
    for edge in record.edges:
        edge.type = known_spelling("edge type", edge.type, KNOWLEDGE_EDGES)
        src, dst = type_of(edge.src), type_of(edge.dst)
        if edge.src == edge.dst:
            raise UsageError(f"A node cannot have a `{edge.type}` edge to itself.")
        if (src, dst) not in EDGE_ENDS[edge.type]:
            fitting = [kind for kind in KNOWLEDGE_EDGES if (src, dst) in EDGE_ENDS[kind]]
            raise UsageError(
                f"`{edge.type}` cannot go from a {src:.30} to a {dst:.30}. "
                f"Edges that can: {', '.join(fitting) or 'none'}."
            )


def dump_recorded(record: KnowledgeFile) -> bytes:
    def filled(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: filled(inner) for key, inner in value.items() if inner}
        return [filled(inner) for inner in value] if isinstance(value, list) else value

    content = filled(msgspec.to_builtins(record) | {"source": None, "recorded_at": None})
    values = {"version": FORMAT, "recordedAt": iso(record.recorded_at)} | content
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True, width=100).encode()
