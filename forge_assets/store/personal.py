"""Personal settings and forgotten records. They live in DATA, never in the repository."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from forge_assets.store.files import Versioned, read_versioned, write_json
from forge_assets.store.workspace import Workspace


class TranscriptFolder(msgspec.Struct, rename="camel"):
    path: str
    checkouts: list[str]
    all_sessions: bool


class Personal(Versioned, kw_only=True):
    transcripts: list[TranscriptFolder] = msgspec.field(default_factory=list)
    forgotten_files: list[str] = msgspec.field(default_factory=list)
    forgotten_sessions: list[str] = msgspec.field(default_factory=list)
    forgotten_ids: list[str] = msgspec.field(default_factory=list)
    """Their prompts and calls, which a resumed session's file would bring back."""

    def forgets(self, name: str) -> bool:
        """Whether a file is forgotten, or is in a forgotten folder."""
        return any(name == gone or name.startswith(f"{gone}/") for gone in self.forgotten_files)


def load_personal(workspace: Workspace) -> Personal:
    return read_versioned(workspace.state / "personal.json", Personal) or Personal()


@contextmanager
def changing_personal(workspace: Workspace) -> Iterator[Personal]:
    with workspace.locked():
        personal = load_personal(workspace)
        yield personal
        write_json(workspace.state / "personal.json", personal)
