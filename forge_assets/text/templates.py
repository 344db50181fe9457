"""What printed lines have in common, once all that varies from run to run is taken out."""

import re

_VARYING = (
    r"\[outside]/\w+|(?<![\w.])(?:\[project]|[\w.~@-]*)(?:/[\w.@*-]+)*/"
    r"|\b[0-9a-f]{7,40}\b|(?<!HTTP )\b\d+"
)
_NAMES = r"""[/\\]\S*|`[^`]*`|'[^']*'|"[^"]*\""""


def template_of(line: str, *, with_names: bool = True) -> str:
    """A line without its folders, numbers and hashes. The ids of findings rest on this.

    >>> template_of("src/app/main.go:12:3: undefined: x")
    'main.go::: undefined: x'
    >>> template_of("/app/main.go:12: 'os' is unused", with_names=False)
    'is unused'
    """
    return re.sub(_VARYING, "", line if with_names else re.sub(_NAMES, "", line))[:200].strip()
