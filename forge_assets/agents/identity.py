"""Who a person is to git. Their address is kept only as a hash, as it is for commits."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forge_assets.code.git_log import address_hash
from forge_assets.store.git import GitError, git
from forge_assets.text.masking import preview


class Identity(NamedTuple):
    name: str | None = None
    address_hash: str | None = None


def identity_of(contact: str) -> Identity:
    """From `Name <address>`."""
    name, _, address = contact.partition("<")
    address = address.partition(">")[0]
    return Identity(preview(name, 200) or None, address_hash(address) if address else None)


def own_identity(root: Path) -> Identity:
    with suppress(GitError):
        contact = git(root, "var", "GIT_AUTHOR_IDENT").rpartition(">")[0] + ">"
        mapped = git(root, "check-mailmap", "--stdin", stdin=contact)
        return Identity(identity_of(mapped).name, identity_of(contact).address_hash)
    with suppress(GitError):  # with no e-mail address set
        return identity_of(git(root, "config", "user.name"))
    return Identity()
