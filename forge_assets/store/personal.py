"""Personal settings and forgotten records. They live in DATA, never in the repository."""

from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from forge_assets.store.files import Versioned, read_versioned, write_json
from forge_assets.store.workspace import Workspace

GIT = "git:"
ENTIRE_REF = "entire/checkpoints/v1"


class TranscriptFolder(msgspec.Struct, rename="camel"):
    path: str
    checkouts: list[str]
    all_sessions: bool
    evidence: bool | None = None
    """Whether replies, output and the like are kept. None if it was added before they could be."""
    formats: list[str] = msgspec.field(default_factory=lambda: ["claude-code", "codex", "pks"])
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
    files: list[str]
    sessions: list[str]
    ids: list[str]


class Personal(Versioned, kw_only=True):
    transcripts: list[TranscriptFolder] = msgspec.field(default_factory=list)
    shares: list[Share] = msgspec.field(default_factory=list)
    forgotten_files: list[str] = msgspec.field(default_factory=list)
    """An entry from the first release may name a whole folder."""
    forgotten_sessions: list[str] = msgspec.field(default_factory=list)
    forgotten_ids: list[str] = msgspec.field(default_factory=list)
    """The forgotten prompts and calls, which a resumed session's file would bring back."""
    blocks: list[Block] = msgspec.field(default_factory=list)
    """Each `forget` that added to those three lists. The first release did not record them."""
    restored_sessions: list[str] = msgspec.field(default_factory=list)
    """Sessions that the first release forgot, and that are back. Their ids are still listed."""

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

    def all_blocks(self) -> list[Block]:
        """The recorded blocks, and one for each file or session that the first release forgot."""
        files = {*self.forgotten_files} - {name for block in self.blocks for name in block.files}
        sessions = {*self.forgotten_sessions} - {s for block in self.blocks for s in block.sessions}
        return [
            *(Block(name, [name], [], []) for name in sorted(files)),
            *(Block(session, [], [session], []) for session in sorted(sessions)),
            *self.blocks,
        ]

    def block(self, block: Block) -> None:
        self.blocks.append(block)
        self.forgotten_files = sorted({*self.forgotten_files, *block.files})
        self.forgotten_sessions = sorted({*self.forgotten_sessions, *block.sessions})
        self.forgotten_ids = sorted({*self.forgotten_ids, *block.ids})
        self.restored_sessions = sorted({*self.restored_sessions} - {*block.sessions})

    def lift(self, block: Block) -> None:
        """Undo a block, but keep out what the other blocks name."""
        if block not in self.blocks:
            self.restored_sessions += block.sessions
        self.forgotten_files = sorted({*self.forgotten_files} - {*block.files})
        self.forgotten_sessions = sorted({*self.forgotten_sessions} - {*block.sessions})
        self.forgotten_ids = sorted({*self.forgotten_ids} - {*block.ids})
        others, self.blocks = [other for other in self.blocks if other != block], []
        for other in others:  # two blocks may hold the same session
            self.block(other)


def is_among(name: str, forgotten: Set[str]) -> bool:
    """Whether a file is one of these, or is in one of these folders."""
    while forgotten and name:
        if name in forgotten:
            return True
        name = name.rpartition("/")[0]
    return False


def load_personal(workspace: Workspace) -> Personal:
    return read_versioned(workspace.state / "personal.json", Personal) or Personal()


@contextmanager
def changing_personal(workspace: Workspace) -> Iterator[Personal]:
    with workspace.locked():
        personal = load_personal(workspace)
        yield personal
        write_json(workspace.state / "personal.json", personal)
