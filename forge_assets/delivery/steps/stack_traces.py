"""Finds the project's own frames in a stack trace."""

from collections.abc import Iterator

from forge_assets.text.patterns import lazy

_JS_OR_DOTNET = lazy(
    r"\s*at (?:async |new )?(?:(?P<symbol>[^\s(]+)(?: \[as \w+\])?(?: \(|\(.*\) in ))?"
    r"(?P<path>[^()]+?\.\w{1,10}):(?:line )?\d+"
)
_PYTHON = lazy(r'\s*File "(?P<path>[^"]+)", line \d+(?:, in (?P<symbol>\S+))?')
_BARE = lazy(r"[\s❯>]*(?:(?P<symbol>[\w.$]+) )?(?P<path>[^\s():]+\.\w{1,10}):\d+")
_LIBRARY = lazy(r"node_modules|site-packages|^node:|^internal/|^<")


def frames(trace: str) -> Iterator[tuple[str, str | None]]:
    """Yield each frame's path and function, innermost first, leaving out libraries."""
    lines = trace.splitlines()
    for line in reversed(lines) if "most recent call last" in trace else lines:
        line = line[:500]
        frame = _JS_OR_DOTNET.match(line) or _PYTHON.match(line) or _BARE.match(line)
        if frame and not _LIBRARY.search(frame["path"]):
            symbol = frame["symbol"]
            yield frame["path"], symbol if symbol and "<" not in symbol else None
