"""Lays out a node's neighbourhood: the same kinds together, half on each side."""

from itertools import groupby, islice

from forge_assets.model.results import Values

ROW, PER_KIND, PER_SIDE = 34, 3, 10


def layout(links: list[Values]) -> tuple[int, list[Values]]:
    """The picture's height, and each link with its side and its `y`."""
    kinds = groupby(links, key=lambda link: (link["words"], link["type"]))
    shown = [link for _, same in kinds for link in islice(same, PER_KIND)]
    shown = sorted(shown[: 2 * PER_SIDE], key=lambda link: link["outward"])
    sides = shown[: len(shown) // 2], shown[len(shown) // 2 :]
    height = ROW * max(*map(len, sides), 2)
    placed = [
        link | {"right": side is sides[1], "y": height / 2 + ROW * (index - (len(side) - 1) / 2)}
        for side in sides
        for index, link in enumerate(side)
    ]
    return height, placed
