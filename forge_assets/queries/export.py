"""Writes the graph for other tools: GraphML, Parquet or JSON."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

import msgspec

from forge_assets.catalog import TABLES
from forge_assets.model.errors import UsageError, unknown_name
from forge_assets.model.results import Export, Values
from forge_assets.model.text import camel
from forge_assets.model.times import iso
from forge_assets.store.files import write_atomically
from forge_assets.store.reader import Graph

_GRAPHML_KEYS = {
    "node": ("type", "name", "title", "occurred_at", "source", "props"),
    "edge": ("type", "occurred_at", "rule", "confidence"),
}


def export_graph(graph: Graph, form: str, path: Path) -> Export:
    writers = {"graphml": _write_graphml, "json": _write_json, "parquet": _write_parquet}
    if (write := writers.get(form.lower())) is None:
        raise unknown_name("export format", form, writers)
    if path.exists() and path.is_dir() != (write is _write_parquet):
        raise UsageError(f"{path} is in the way: parquet needs a folder, and the others a file.")
    write(graph, path)
    [size] = graph.rows("SELECT (SELECT count(*) FROM nodes) n, (SELECT count(*) FROM edges) e")
    return Export(str(path), size["n"], size["e"])


def _tables(graph: Graph) -> tuple[list[Values], list[Values]]:
    return graph.rows("FROM nodes ORDER BY id"), graph.rows("FROM edges ORDER BY src, dst, type")


def _write_json(graph: Graph, path: Path) -> None:
    def camel_keys(row: Values) -> Values:
        return {camel(key): value for key, value in row.items()}

    nodes, edges = _tables(graph)
    for node in nodes:
        node["props"] = camel_keys(json.loads(node["props"]))
    document = {"nodes": [*map(camel_keys, nodes)], "edges": [*map(camel_keys, edges)]}
    write_atomically(path, msgspec.json.encode(document), private=True)


def _write_parquet(graph: Graph, folder: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    for name in ("nodes", *(table.table for table in TABLES)):
        buffer = pa.BufferOutputStream()
        pq.write_table(graph.arrow(f"FROM {name}"), buffer)
        write_atomically(folder / f"{name}.parquet", buffer.getvalue().to_pybytes(), private=True)


def _write_graphml(graph: Graph, path: Path) -> None:
    text = re.sub("[\ufffe\uffff]", "", "\n".join(_graphml(*_tables(graph))))  # XML forbids them
    write_atomically(path, text.encode(), private=True)


def _graphml(nodes: list[Values], edges: list[Values]) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
    for part, keys in _GRAPHML_KEYS.items():
        for key in keys:
            kind = "double" if key == "confidence" else "string"
            yield f'<key id="{part}_{key}" for="{part}" attr.name="{key}" attr.type="{kind}"/>'
    yield '<graph edgedefault="directed">'
    for node in nodes:
        yield f"<node id={quoteattr(node['id'])}>{_data('node', node)}</node>"
    for edge in edges:
        ends = f"source={quoteattr(edge['src'])} target={quoteattr(edge['dst'])}"
        yield f"<edge {ends}>{_data('edge', edge)}</edge>"
    yield "</graph>\n</graphml>\n"


def _data(part: str, row: Values) -> str:
    values = row | {"occurred_at": row["occurred_at"] and iso(row["occurred_at"])}
    return "".join(
        f'<data key="{part}_{key}">{escape(str(values[key]))}</data>'
        for key in _GRAPHML_KEYS[part]
        if values[key] is not None
    )
