"""Lists the project's own documents, among which decisions and rules are found."""

import os
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from forge_assets.engine.source import MAX_FOLDER_DEPTH, Reader, SourceFile, fingerprint
from forge_assets.store.git import GitError, git
from forge_assets.store.workspace import Workspace
from forge_assets.text.masking import mask_name
from forge_assets.text.patterns import lazy

_NAMES = ("*.md", "*.mdx", "*.markdown", "*.mdc", "*.rst", "*.adoc", "*.asciidoc", "*.*rules")
_NOT_OURS = lazy(
    r"(?:^|/)(?:node_modules|vendor|third[_-]party|\.?venv|site-packages|\.git|\.forge(?:-assets)?"
    r"|\.?worktrees|(?:__)?fixtures(?:__)?|testdata)/"
)


def documents(workspace: Workspace) -> list[str]:
    """Their paths from the root. What git ignores is left out."""
    with suppress(GitError):
        wanted = [f":(icase){name}" for name in _NAMES]
        listed = git(workspace.root, "ls-files", "-zco", "--exclude-standard", "--", *wanted)
        return sorted({path for path in listed.split("\0") if path and not _NOT_OURS.search(path)})
    return sorted(_walked(workspace.root))


def _walked(root: Path) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        place = Path(folder).relative_to(root)
        is_too_deep = len(place.parts) >= MAX_FOLDER_DEPTH
        inner[:] = [name for name in inner if not (is_too_deep or _NOT_OURS.search(f"{name}/"))]
        wanted = (name for name in names if any(fnmatch(name.lower(), glob) for glob in _NAMES))
        yield from ((place / name).as_posix() for name in wanted)


def document(workspace: Workspace, path: str, reader: Reader) -> SourceFile:
    location = workspace.root / path
    return SourceFile(mask_name(path), str(location), fingerprint(location), reader, workspace)
