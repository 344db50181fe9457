"""What the next refresh needs to know of a log. It is kept as the file's `cursor`."""

import msgspec


class Likeness(msgspec.Struct, array_like=True):
    """Of the telling files that were used under a folder, how many the project has."""

    root: str
    known: int
    used: int

    @property
    def is_like(self) -> bool:
        return 2 * self.known >= self.used > 0


class Bookmark(msgspec.Struct, omit_defaults=True):
    added: str = ""
    """The folder given to `transcripts add`."""
    is_minimal: bool = False
    passed: list[str] = msgspec.field(default_factory=list)
    """The folders of its sessions that are not the project's, in case one becomes so."""
    likenesses: dict[str, Likeness] = msgspec.field(default_factory=dict)
    """How much the work in some of those looks like the project's."""
    marks: dict[str, str] = msgspec.field(default_factory=dict)
    """For a database, how each session looked when it was read."""

    @classmethod
    def of(cls, text: str | None) -> "Bookmark":
        return msgspec.json.decode(text if text and text[0] == "{" else "{}", type=cls)

    def text(self) -> str:
        return msgspec.json.encode(self).decode()
