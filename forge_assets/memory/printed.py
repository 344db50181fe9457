"""Whether a printed line is one that was met before. The hook uses this, so it imports little."""

import re
from itertools import pairwise

from forge_assets.model.text import printable
from forge_assets.text.templates import shape_of, template_of

_LINES_AT_EACH_END = 150


def printed_lines(output: str) -> list[str]:
    """A line that ends in a colon is also given with the next, as that is how it is stored."""
    lines = [*dict.fromkeys(filter(None, (line.strip()[:300] for line in output.splitlines())))]
    lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END] = []
    lines = [printable(line).strip() for line in lines]
    return lines + [f"{a} {b}" for a, b in pairwise(lines) if a.endswith(":")]


def likeness(line: str) -> str:
    """The same for a line with other paths, numbers and names. Empty if it has no two words."""
    line = re.sub(r"\[\w+](?=/)", "", line)  # what a share puts for a folder is no word
    if "command not found" in line:  # each shell puts its own name and the command's elsewhere
        return "command not found"
    return shape_of(line) or (terse if " " in (terse := template_of(line)) else "")


def names(text: str, name: str) -> bool:
    """Whether it stands there whole. Any text names the empty name."""
    words = r"\s+".join(map(re.escape, name.split()))
    return not name or bool(re.search(rf"(?<!\w){words}(?![\w-])", text))
