"""Puts a demo project in a folder, without ever overwriting a user's files."""

import os
import shutil
import stat
from pathlib import Path

from forge_assets.agents.discovery import NAMES
from forge_assets.demo import TRANSCRIPTS, generate
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.store.git import GitError, git
from forge_assets.store.personal import TranscriptFolder, changing_personal
from forge_assets.store.workspace import Workspace

_MARKER = ".git/forge-assets-demo"


def is_demo(root: Path) -> bool:
    return (root / _MARKER).is_file()


def make_demo(root: Path, *, plans: int = 24, seed: int = 1) -> None:
    """Generate the demo, replacing an earlier one that nobody has edited."""
    if shutil.which("git") is None:
        raise ForgeAssetsError("The demo needs git. Install it and try again.")
    if os.environ.get("FORGE_ASSETS_DATA"):
        raise UsageError("Unset FORGE_ASSETS_DATA first, or the demo would enter that archive.")
    if is_demo(root) and (root / _MARKER).read_text() == _state(root):
        _empty(root)
    if root.exists() and (not root.is_dir() or any(root.iterdir())):
        raise UsageError(f"{root} holds files of yours. Give the demo a new or empty folder.")
    generate(root, plans=plans, seed=seed)
    with changing_personal(Workspace.find(root)) as personal:
        folder = str(root.resolve() / TRANSCRIPTS)
        personal.transcripts = [TranscriptFolder(folder, [], False, True, [*NAMES])]
    (root / _MARKER).write_text(_state(root))


def _state(root: Path) -> str:
    try:
        return git(root, "show-ref", "--head") + git(root, "status", "--porcelain")
    except GitError:
        return ""


def _empty(root: Path) -> None:
    for path in (root / ".git" / "objects").rglob("*"):
        path.chmod(stat.S_IRWXU)  # Windows cannot delete git's read-only files
    for path in root.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
