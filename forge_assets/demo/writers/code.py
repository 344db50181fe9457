"""TypeScript files that change a little with each commit, to give blame and churn meaning."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import PurePosixPath
from random import Random

# Past this size an edit drops the oldest block, which keeps ten years of history small.
MAX_BLOCKS = 10
# Where a stack trace can point in any file, since the head never changes.
ENTRY_POINT_LINE = 4

FIELDS = ("Bikes", "Charge", "Distance", "Docks", "Fare", "Holds", "Minutes", "Riders", "Trips")
FUNCTIONS = (
    "export function total{Field}(rows: Row[]) {{\n"
    "  return rows.slice(-{n}).reduce((sum, row) => sum + row.{field}, 0);\n}}\n",
    "export function low{Field}(rows: Row[], floor = {n}) {{\n"
    "  return rows.filter((row) => row.{field} < floor);\n}}\n",
    "export function top{Field}(rows: Row[]) {{\n"
    "  const sorted = [...rows].sort((a, b) => b.{field} - a.{field});\n"
    "  return sorted.slice(0, {n});\n}}\n",
    "export function check{Field}(row: Row) {{\n"
    '  if (row.{field} > {n}) throw new RangeError("{field} is over {n}");\n}}\n',
)
TESTS = (
    'test("keeps {field} of {n}", () => {{\n'
    "  expect(save({{ {field}: {n} }}).{field}).toBe({n});\n}});\n",
    'test("refuses negative {field}", () => {{\n'
    "  expect(() => save({{ {field}: -{n} }})).toThrow();\n}});\n",
)


def entry_point(path: str) -> str:
    return f"load{PurePosixPath(path).stem.capitalize()}"


def versions(path: str, rng: Random) -> Iterator[str]:
    """A file's text after each edit, without end. An edit adds a block or two."""
    if path.endswith(".test.ts"):
        head = 'import { expect, test } from "vitest";\nimport { save } from "@/db";\n'
        templates: tuple[str, ...] = TESTS
    else:
        head = (
            'import { db, type Row } from "@/db";\n\n'
            f"export function {entry_point(path)}(stationId: string): Row[] {{\n"
            f'  return db.select("{PurePosixPath(path).parent.name}", {{ stationId }});\n}}\n'
        )
        templates = FUNCTIONS
    kinds = [(template, field) for template in templates for field in FIELDS]
    rng.shuffle(kinds)
    in_turn, blocks = cycle(kinds), []  # so that a file never holds two blocks of one name
    while True:
        for template, field in islice(in_turn, rng.randint(1, 2)):
            blocks.append(template.format(Field=field, field=field.lower(), n=rng.randint(2, 90)))
        yield "\n".join([head, *blocks[-MAX_BLOCKS:]])
