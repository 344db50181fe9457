"""The vocabulary of decision records, from `resources/adr_words.txt`, and their names."""

import re
from functools import cache
from pathlib import PurePosixPath

from forge_assets.model.bundled import bundled
from forge_assets.text.patterns import lazy

_NUMBER = lazy(
    r"(?:\d{4}-?\d\d-?\d\d[-_])?(?:[a-z]+-)??(?:adr[-_ #]*)?(?!\d{4}-\d\d-\d\d)(\d{1,18})", re.I
)
_SUFFIX = lazy(r"\.(?:mdx?|markdown|rst|adoc|asciidoc|html)$", re.I)


@cache
def words(*groups: str) -> str:
    """A pattern for any word of these groups."""
    lines = (bundled("resources") / "adr_words.txt").read_text("utf-8").splitlines()
    listed = (line.partition(": ")[2] for line in lines if line.partition(": ")[0] in groups)
    return f"(?:{', '.join(listed).replace(', ', '|')})"


def record_name(path: str) -> str:
    """Its file's stem, or its folder's name where each record has a folder."""
    file = PurePosixPath(_SUFFIX.sub("", path))
    return file.parent.name if file.name.lower() in ("readme", "index", "_index") else file.name


def record_number(name: str) -> int | None:
    """The 7 of `0007-a`, `ADR007`, `API-ADR-7` and `2025-01-15_007-a`."""
    found = _NUMBER.match(name)
    return int(found[1]) if found else None
