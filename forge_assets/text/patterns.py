"""Regular expressions that cost nothing until they are used."""

import re
from typing import cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, found := getattr(re.compile(self.pattern, self._flags), name))
        return found


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """In place of `re.compile`, in a module that every command imports. Call only its methods."""
    return cast(re.Pattern[str], _Lazy(pattern, flags))
