import json


def test_it_lists_each_link_once_under_the_name_that_plan_forge_filters_on(shop):
    graph = json.loads((shop.root / ".forge/graph/snapshot.json").read_text("utf-8"))
    nodes = {node["id"]: node for node in graph["nodes"]}
    assert all(isinstance(node[key], str) for node in nodes.values() for key in ("type", "name"))
    for kind, key in (("Slice", "startedAt"), ("Run", "startedAt"), ("Commit", "committedAt")):
        assert any(node["metadata"][key] for node in nodes.values() if node["type"] == kind)

    def links(kind):
        return {(edge["from"], edge["to"]) for edge in graph["edges"] if edge["type"] == kind}

    for name in ("Phase→Slice", "Slice→Commit", "Commit→File", "Slice→Bug", "Run→Slice"):
        assert {f"{nodes[a]['type']}→{nodes[b]['type']}" for a, b in links(name)} == {name}
    stored = shop.sql("SELECT src, dst, type FROM edges", limit=100_000).rows
    shown = [edge for edge in stored if {edge["src"], edge["dst"]} <= nodes.keys()]
    assert len(graph["edges"]) == len(shown)
    assert links("Phase→Slice") == {(e["src"], e["dst"]) for e in shown if e["type"] == "contains"}
    assert links("Run→Slice") == {(e["dst"], e["src"]) for e in shown if e["type"] == "executed_by"}
    assert links("affects")
