"""The files of a share. Each person has a subfolder with a manifest and Parquet files."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec

from forge_assets.agents.records import CallRecord, PromptRecord, SessionRecord, UsageRecord
from forge_assets.engine.source import BadRecordError
from forge_assets.model.errors import DamagedFileError, StoreError
from forge_assets.store.files import Versioned, digest_of, read_versioned
from forge_assets.store.git import GitError, git
from forge_assets.store.personal import Share
from forge_assets.store.workspace import Workspace

SHARE = "share"
FORMAT = 1
"""A later release may add nullable columns and keys. Any other change needs a new number."""
MANIFEST = "forge-assets-share.json"
TABLES = {table.table: table for table in (SessionRecord, PromptRecord, CallRecord, UsageRecord)}
PART = re.compile(rf"^({'|'.join(TABLES)})-([0-9a-f]{{16}})\.parquet\Z")
"""A file's name holds its table and the hash of its bytes, and cannot lead out of its folder."""
_Part = Annotated[str, msgspec.Meta(pattern=PART.pattern)]
_Shard = Annotated[str, msgspec.Meta(pattern=r"^\d{1,9}\Z")]


class Origin(msgspec.Struct, rename="camel"):
    """Tells a project from others that share in the same folder."""

    first_commits: list[str] = msgspec.field(default_factory=list)
    """Empty without git, and in a shallow clone."""
    folder: str = ""
    """Its place in the repository."""

    def is_other(self, other: "Origin") -> bool:
        """Whether it is surely another project. With no first commits, that is not known."""
        if not (self.first_commits and other.first_commits):
            return False
        return self.folder != other.folder or not {*self.first_commits} & {*other.first_commits}


class Manifest(Versioned, kw_only=True):
    project: Origin
    has_text: bool
    parts: dict[_Shard, Annotated[list[_Part], msgspec.Meta(max_length=len(TABLES))]]
    """The files of each shard of sessions. One that did not change keeps its files."""
    forgotten: list[str]
    """The `tombstone` of each session, prompt, call and log that readers must delete."""

    @property
    def files(self) -> set[str]:
        return {name for names in self.parts.values() for name in names}


def load_manifest(path: Path) -> Manifest:
    try:
        if path.is_symlink():
            raise BadRecordError("it is a link, so it is not read")
        if manifest := read_versioned(path, Manifest, FORMAT):
            return manifest
    except DamagedFileError:
        raise BadRecordError("it is damaged, or only partly synced") from None
    except StoreError as error:
        raise BadRecordError(str(error).replace(str(path), "it").rstrip(".")) from None
    raise BadRecordError("it is missing, or has not synced yet")


def tombstone(key: str) -> str:
    """An id's hash."""
    return digest_of(key.encode())


TOMBSTONES = ("left(sha256(id), 16)", "left(sha256(session_id), 16)", "right(source, 16)")
"""SQL for those that withdraw a row. A shared row's source ends with the tombstone of its log."""


def own_folder(workspace: Workspace, share: Share) -> Path:
    """This person's subfolder of a share.

    A copy of their clone has the same settings but another inode, so it gets another subfolder.
    """
    inode = workspace.state.stat().st_ino
    suffix = "" if inode == share.state_inode else f"-{digest_of(inode)[:4]}"
    return Path(share.path, share.name + suffix)


def origin_of(root: Path) -> Origin:
    with suppress(GitError):
        answers = git(root, "rev-parse", "--is-shallow-repository", "--show-prefix")
        shallow, folder = answers.split("\n")[:2]
        if shallow == "false":
            return Origin(sorted(git(root, "rev-list", "--max-parents=0", "HEAD").split()), folder)
    return Origin()
