"""Reads a path that a person typed."""

import re
from pathlib import Path
from typing import NamedTuple

from forge_assets.model.errors import UsageError
from forge_assets.model.paths import composed, is_absolute, posix, resolved
from forge_assets.text.masking import mask_name


def project_path(root: Path, typed: str) -> str:
    """From the root if it is inside. It may be relative to the working folder or to the root."""
    text = posix(mask_name(typed))
    if not is_absolute(text):
        here = Path.cwd().resolve()
        from_here = here.is_relative_to(root) and (
            (here / text).exists() or not (root / text).exists()
        )
        inside = from_here or (text.startswith("..") and resolved(here / text).is_relative_to(root))
        text = posix(((here if inside else root) / text).as_posix())
    for path in (Path(text), resolved(Path(text).parent) / Path(text).name):
        if path.is_relative_to(root):
            return composed("/".join(path.relative_to(root).parts))
    return text.rstrip("/")


class Place(NamedTuple):
    path: str
    first: int | None = None
    last: int | None = None


def project_place(
    root: Path, typed: str, line: int | None = None, end_line: int | None = None
) -> Place:
    """Reads `PATH`, `PATH:3`, `PATH:3-9`, a compiler's `PATH:3:14` or a link's `PATH#L3-L9`."""
    found = re.fullmatch(r"(.+?)(?::|#L)(\d{1,9})(?::\d+|[-–,]L?(\d{1,9}))?", typed)
    if found and not (len(typed) < 250 and (root / typed).is_file()):
        typed, line, end_line = found[1], int(found[2]), int(found[3]) if found[3] else end_line
    last = line if end_line is None else end_line
    if last is not None and not 1 <= (1 if line is None else line) <= last:
        raise UsageError("Lines are counted from 1, and a range cannot end before it starts.")
    return Place(project_path(root, typed), line or (last and 1), last)
