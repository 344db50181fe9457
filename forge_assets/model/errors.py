"""The errors that users see. Each message names the cause and the fix."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

NO_MEMORY = (
    "There is not enough memory. Nothing stored was harmed. Close other programs, or raise the "
    "memory limit, and try again."
)
NO_MEMORY_ERRORS = ("MemoryError", "OutOfMemoryException")
"""Python's and DuckDB's, by name, as Dagster records them."""


class ForgeAssetsError(Exception):
    """Base of every error that forge-assets raises on purpose."""


class UsageError(ForgeAssetsError):
    """The request is wrong: an unknown name, a bad value or a missing argument."""


class StoreError(ForgeAssetsError):
    """Stored data cannot be read or written."""


class DamagedFileError(StoreError):
    """A file that we wrote is no longer what we wrote."""


class CheckError(ForgeAssetsError):
    """A table broke its declaration, so it was not published."""


@contextmanager
def reporting_no_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        names = {kind.__name__ for kind in type(error).__mro__}
        if names.isdisjoint(NO_MEMORY_ERRORS) and getattr(error, "errno", None) != errno.ENOMEM:
            raise
        raise ForgeAssetsError(NO_MEMORY) from None


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UsageError:
    """Build the error for a misspelt name, with the nearest known one."""
    import difflib

    by_lower = {option.lower(): option for option in sorted(known)}
    nearest = difflib.get_close_matches(name.lower()[:200], by_lower, n=1, cutoff=0.5)
    hint = f" Did you mean {by_lower[nearest[0]]!r}?" if nearest else ""
    choices = f" Choose from: {', '.join(by_lower.values())}." if 0 < len(by_lower) <= 30 else ""
    return UsageError(f"Unknown {kind} {name[:200]!r}.{hint}{choices}")
