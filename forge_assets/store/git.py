"""Runs git, unaffected by the caller's environment or by programs that a repository names."""

import os
import subprocess
from io import BytesIO
from pathlib import Path

from forge_assets.model.errors import ForgeAssetsError

_SETTINGS = (
    "core.fsmonitor=false",
    "core.quotePath=false",
    "log.showSignature=false",
    "log.showRoot=true",
    "log.follow=false",
    "i18n.logOutputEncoding=UTF-8",
    "color.ui=false",
    "color.diff=false",
    "diff.algorithm=myers",
    "diff.indentHeuristic=true",
    "diff.orderFile=/dev/null",
    "diff.relative=false",
    "diff.renames=true",
    "diff.submodule=short",
)
_DROPPED_VARIABLES = (
    # A git hook exports these, and they would point every call at the hook's repository.
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"),
    "GIT_DIFF_OPTS",
    *(f"GIT_{kind}_PATHSPECS" for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE")),
)
UNFETCHED = (
    "git lacks old files, as the clone is partial. Run `git fetch --refetch --no-filter` for them"
)


class GitError(ForgeAssetsError):
    """Git is missing, or it refused."""

    output = ""
    """What it printed before it failed."""

    @property
    def is_unfetched(self) -> bool:
        """Whether it needed an object that a partial clone has left on the remote."""
        return str(self) == UNFETCHED

    @property
    def explained(self) -> str:
        """The cause and the remedy, for a failure to read the repository's objects."""
        return f"{self}." if self.is_unfetched else f"{self}. If that lasts, run `git fsck`."


def git_bytes(folder: Path, *arguments: str, stdin: str = "") -> bytes:
    command = ["git", "-C", str(folder), *(part for s in _SETTINGS for part in ("-c", s))]
    environment = {k: v for k, v in os.environ.items() if k not in _DROPPED_VARIABLES}
    environment |= {
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
        "LC_ALL": "C",
        "GIT_NO_LAZY_FETCH": "1",
    }
    try:
        done = subprocess.run(
            [*command, *arguments], input=stdin.encode(), capture_output=True, env=environment
        )
    except OSError:
        raise GitError("git is not installed") from None
    if done.returncode < 0:  # not a fact about the repository, so nothing may be built on it
        raise ForgeAssetsError("git was killed. Run the command again.")
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        reason = next((line for line in said.split("\n") if not line.startswith("warning:")), "")
        if "lazy fetching disabled" in said or "promisor remote" in said:
            reason = UNFETCHED
        error = GitError(reason.removeprefix("fatal: ").removeprefix("error: ") or "git failed")
        error.output = done.stdout.decode(errors="replace")
        raise error
    return done.stdout


def git(folder: Path, *arguments: str, stdin: str = "") -> str:
    return git_bytes(folder, *arguments, stdin=stdin).decode(errors="replace")


def blobs(folder: Path, names: list[str]) -> dict[str, bytes]:
    """The content of some blobs that the repository has."""
    stream, found = BytesIO(git_bytes(folder, "cat-file", "--batch", stdin="\n".join(names))), {}
    for name in names:
        if not (size := stream.readline().split()[-1]).isdigit():
            raise GitError(f"object {name} is missing")
        found[name] = stream.read(int(size) + 1)[:-1]
    return found
