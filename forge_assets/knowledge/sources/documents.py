"""Lists the project's own documents, among which decisions and rules are found."""

import os
import re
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
    r"|\.?worktrees)/"
)
# A test folder's own AGENTS.md is the project's. The samples and made-up projects in it are not.
_TEST_INPUT = lazy(
    r"(?:^|/)(?:[._]*(?:(?:tests?|e2e|spec|unit|integration)[-_.]?)?fixtures?_*|__(?:mock|snapshot)s__"
    r"|_*tests?[-_.]?(?:data|assets|cases|files|inputs?|projects?|repos?|resources|samples?)_*"
    r"|(?:_*tests?_*|e2e)/(?:.*/)?(?:(?:sample|example|mock|fake|dummy)(?:s|[-_][^/]*)?"
    r"|inputs?|expected|golden|snapshots|(?:data|resources|cases|repos|projects|workspaces)/[^/]+)"
    r"|_*tests?_*/(?:.*/)?(?:adrs?|decisions|specs/\d[^/]*|openspec|\.kiro/specs|\.specify))/",
    re.I,
)


def is_ours(path: str) -> bool:
    """Whether a file is neither vendored nor the input of a test."""
    return not (_NOT_OURS.search(path) or _TEST_INPUT.search(path))


def documents(workspace: Workspace) -> list[str]:
    """Their paths from the root. What git ignores is left out."""
    with suppress(GitError):
        wanted = [f":(icase){name}" for name in _NAMES]
        listed = git(workspace.root, "ls-files", "-zco", "--exclude-standard", "--", *wanted)
        return sorted({path for path in listed.split("\0") if path and is_ours(path)})
    return sorted(_walked(workspace.root))


def _walked(root: Path) -> Iterator[str]:
    for folder, inner, names in os.walk(root):
        place = Path(folder).relative_to(root)
        is_too_deep = len(place.parts) >= MAX_FOLDER_DEPTH
        inner[:] = [n for n in inner if not is_too_deep and is_ours(f"{place.as_posix()}/{n}/")]
        wanted = (name for name in names if any(fnmatch(name.lower(), glob) for glob in _NAMES))
        yield from ((place / name).as_posix() for name in wanted)


def document(workspace: Workspace, path: str, reader: Reader) -> SourceFile:
    location = workspace.root / path
    return SourceFile(mask_name(path), str(location), fingerprint(location), reader, workspace)
