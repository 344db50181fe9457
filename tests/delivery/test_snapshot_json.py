import json


def test_it_has_the_names_that_plan_forge_filters_on_beside_ours(shop):
    graph = json.loads((shop.root / ".forge/graph/snapshot.json").read_text("utf-8"))
    nodes = {node["id"]: node for node in graph["nodes"]}
    assert all(isinstance(node[key], str) for node in nodes.values() for key in ("type", "name"))
    for kind, key in (("Slice", "startedAt"), ("Run", "startedAt"), ("Commit", "committedAt")):
        assert any(node["metadata"][key] for node in nodes.values() if node["type"] == kind)

    def links(kind):
        return {(edge["from"], edge["to"]) for edge in graph["edges"] if edge["type"] == kind}

    for name in ("Phase→Slice", "Slice→Commit", "Commit→File", "Slice→Bug", "Run→Slice"):
        assert {f"{nodes[a]['type']}→{nodes[b]['type']}" for a, b in links(name)} == {name}
    assert links("Phase→Slice") == links("contains")
