"""Atomic writes, and small versioned JSON files."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from forge_assets.model.errors import DamagedFileError, StoreError
from forge_assets.model.text import decode

T = TypeVar("T")
FORMAT = 1
_MAX_BYTES = 64_000_000


class Versioned(msgspec.Struct, rename="camel", kw_only=True):
    """Base of every JSON file that cannot be rebuilt."""

    version: int = FORMAT


V = TypeVar("V", bound=Versioned)
Upgrade = Callable[[dict[str, Any]], dict[str, Any]]
FileName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]
"""A name that cannot lead out of its folder."""


def digest_of(value: object) -> str:
    data = value if isinstance(value, bytes) else msgspec.json.encode(value)
    return sha256(data).hexdigest()[:16]


def unique_name() -> str:
    return os.urandom(6).hex()


def write_atomically(
    path: Path, data: bytes, *, private: bool = False, durable: bool = True
) -> None:
    """Readers see the old content or the new, even if we are killed.

    A cache need not be `durable`, which waits for the disk.
    """
    aside = path.with_name(f".{path.name}.{unique_name()}.part")
    with reporting_disk_errors(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            aside.touch(0o600 if private else 0o666)
            aside.write_bytes(data)
            move_into_place(aside, path, durable=durable)
        finally:
            remove(aside)


def keep_private(path: Path) -> None:
    """Let only the owner read a file or enter a folder, if it exists and is ours to change."""
    with suppress(OSError):
        if (mode := path.lstat().st_mode) & 0o077 and not path.is_symlink():
            path.chmod(mode & 0o700)


def move_into_place(aside: Path, path: Path, *, durable: bool = True) -> None:
    if durable:
        with aside.open("rb+") as file:
            os.fsync(file.fileno())
    for _ in range(20 if os.name == "nt" else 0):  # Windows refuses while a reader has it open
        with suppress(PermissionError):
            aside.replace(path)
            return
        time.sleep(0.05)
    aside.replace(path)


def remove(path: Path) -> None:
    """Delete a leftover. Failing to is harmless: the next write tries again."""
    with suppress(OSError):
        path.unlink()


def write_json(path: Path, value: object, *, private: bool = False) -> None:
    text = msgspec.json.format(msgspec.json.encode(value)) + b"\n"
    write_atomically(path, text, private=private)


def read_versioned(
    path: Path, kind: type[V], newest: int = FORMAT, upgrades: Mapping[int, Upgrade] = {}
) -> V | None:
    """Read a file that cannot be rebuilt. A damaged or newer one is an error and stays as it is."""
    if not path.exists():
        return None
    try:
        if not path.is_file() or path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is not a regular file of at most {_MAX_BYTES:,} bytes")
        text = decode(path.read_bytes())
        version = msgspec.json.decode(text, type=Versioned, strict=False).version
        if version > newest:
            raise StoreError(
                f"{path} has format {version}, but this release reads format {newest}. "
                "It is unchanged. Upgrade forge-assets."
            )
        if version in upgrades:
            return msgspec.convert(upgrades[version](msgspec.json.decode(text)), kind, strict=False)
        return msgspec.json.decode(text, type=kind, strict=False)
    except OSError as error:
        raise StoreError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError) as error:
        raise DamagedFileError(
            f"{path} is damaged ({error}). It is unchanged. "
            "Repair it, restore it, or move it aside."
        ) from None


def read_cached(path: Path, kind: type[T]) -> T | None:
    """Read a file that can be rebuilt. A damaged one counts as missing."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind) if path.is_file() else None
    except (OSError, ValueError, RecursionError):
        return None


@contextmanager
def reporting_disk_errors(path: Path) -> Iterator[None]:
    import sqlite3

    import duckdb

    try:
        yield
    except (OSError, duckdb.IOException, sqlite3.OperationalError) as e:
        cause = getattr(e, "strerror", None) or str(e).rpartition(": ")[2].partition('"')[0]
        raise StoreError(
            f"Cannot write to {getattr(e, 'filename', None) or path}: {cause}. Nothing stored was "
            "changed. Check that the disk has space and that the folder is writable."
        ) from None
