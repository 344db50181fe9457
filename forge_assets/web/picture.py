"""Lays out a node's neighbourhood: what leads to it on the left, what it leads to on the right."""

from itertools import groupby, islice

from forge_assets.model.results import Values

ROW, PER_KIND, PER_SIDE = 34, 3, 14


def layout(neighbours: list[Values]) -> Values:
    kinds = groupby(neighbours, key=lambda n: (n["type"], n["relation"], n["outward"]))
    shown = [node for _, nodes in kinds for node in islice(nodes, PER_KIND)]
    sides = [[n for n in shown if n["outward"] == outward][:PER_SIDE] for outward in (False, True)]
    height = ROW * max(*map(len, sides), 2)
    placed = [
        node | {"y": height / 2 + ROW * (index - (len(side) - 1) / 2)}
        for side in sides
        for index, node in enumerate(side)
    ]
    return {"height": height, "nodes": placed}
