"""Personal settings and forgotten records. They live in DATA, never in the repository."""

from collections import defaultdict
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from forge_assets.store.files import Versioned, read_versioned, write_json
from forge_assets.store.migrations import personal_from_format_1
from forge_assets.store.workspace import Workspace

FORMAT, _FILE = 2, "personal.json"
GIT = "git:"
ENTIRE_REF, ENTIRE_REFS = "entire/checkpoints/v1", "refs/entire/checkpoints"
"""Entire keeps checkpoints on a branch, or each on a ref of its own. The first stands for both."""


class TranscriptFolder(msgspec.Struct, rename="camel"):
    path: str
    checkouts: list[str]
    all_sessions: bool
    evidence: bool
    """Whether replies, output and the like are kept."""
    formats: list[str]
    """The formats known when it was added. Opting in does not cover any that came later."""
    has_shares: bool = False
    remote: str | None = None
    """For a ref, the one remote whose copy of it is read. None stands for the clone's first."""

    @property
    def ref(self) -> str | None:
        """The git ref that it stands for, if it is not a folder."""
        return self.path.removeprefix(GIT) if self.path.startswith(GIT) else None


class Share(msgspec.Struct, rename="camel"):
    """A folder that this person's sessions are shared in."""

    path: str
    name: str
    """The name of this person's own subfolder."""
    state_inode: int
    """Tells this DATA from a copy of it, as on a second machine."""
    has_text: bool
    is_stopped: bool = False


class Block(msgspec.Struct, rename="camel"):
    """What one `forget` keeps out."""

    name: str
    """Empty for lines whose session is not known."""
    files: list[str] = msgspec.field(default_factory=list)
    sessions: list[str] = msgspec.field(default_factory=list)
    ids: list[str] = msgspec.field(default_factory=list)
    """Its prompts, calls and responses, which a resumed session's file would bring back."""
    spared: list[str] = msgspec.field(default_factory=list)
    """The sessions that may hold those all the same."""


class Personal(Versioned, kw_only=True):
    version: int = FORMAT
    transcripts: list[TranscriptFolder] = msgspec.field(default_factory=list)
    shares: list[Share] = msgspec.field(default_factory=list)
    blocks: list[Block] = msgspec.field(default_factory=list)

    @property
    def forgotten_files(self) -> set[str]:
        """One may be a whole folder."""
        return {name for block in self.blocks for name in block.files}

    @property
    def forgotten_sessions(self) -> set[str]:
        return {key for block in self.blocks for key in block.sessions}

    def forgotten_ids(self) -> dict[frozenset[str], set[str]]:
        """By the sessions that are spared."""
        ids: dict[frozenset[str], set[str]] = defaultdict(set)
        for block in self.blocks:
            ids[frozenset(block.spared)].update(block.ids)
        return ids

    def holders_of(self, folder: TranscriptFolder) -> list[TranscriptFolder]:
        """An added folder, and the added folders that it lies in."""
        return [other for other in self.transcripts if Path(folder.path).is_relative_to(other.path)]

    def terms_of(self, folder: TranscriptFolder) -> TranscriptFolder:
        """Where added folders overlap, the stricter choice of what to keep wins."""
        holders = self.holders_of(folder)
        if len(holders) == 1:
            return folder
        return replace(
            folder,
            checkouts=sorted({glob for other in holders for glob in other.checkouts}),
            all_sessions=all(other.all_sessions for other in holders),
            evidence=all(other.evidence for other in holders),
            formats=sorted({name for other in holders for name in other.formats}),
        )

    def lift(self, block: Block) -> None:
        self.blocks.remove(block)
        for nameless in (other for other in self.blocks if not other.name and not block.ids):
            nameless.spared += block.sessions


def is_among(name: str, forgotten: Set[str]) -> bool:
    """Whether a file is one of these, or is in one of these folders."""
    while forgotten and name:
        if name in forgotten:
            return True
        name = name.rpartition("/")[0]
    return False


def load_personal(workspace: Workspace) -> Personal:
    path = workspace.state / _FILE
    return read_versioned(path, Personal, FORMAT, {1: personal_from_format_1}) or Personal()


def save_personal(workspace: Workspace, personal: Personal) -> None:
    write_json(workspace.state / _FILE, personal)


@contextmanager
def changing_personal(workspace: Workspace) -> Iterator[Personal]:
    with workspace.locked():
        personal = load_personal(workspace)
        yield personal
        save_personal(workspace, personal)
