"""Lays out a node's neighbourhood: the same kinds together, half on each side."""

from itertools import groupby, islice

from forge_assets.queries.explore import Neighbour

ROW, PER_KIND, PER_SIDE = 34, 3, 14


class Placed(Neighbour):
    right: bool
    y: float


def layout(neighbours: list[Neighbour]) -> tuple[int, list[Placed]]:
    """The picture's height, and its nodes."""
    kinds = groupby(neighbours, key=lambda n: (n["type"], n["relation"], n["outward"]))
    shown = [node for _, nodes in kinds for node in islice(nodes, PER_KIND)]
    shown = sorted(shown[: 2 * PER_SIDE], key=lambda node: node["outward"])
    sides = shown[: len(shown) // 2], shown[len(shown) // 2 :]
    height = ROW * max(*map(len, sides), 2)
    placed = [
        Placed(**node, right=side is sides[1], y=height / 2 + ROW * (index - (len(side) - 1) / 2))
        for side in sides
        for index, node in enumerate(side)
    ]
    return height, placed
