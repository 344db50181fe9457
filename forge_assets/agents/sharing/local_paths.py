"""Takes a machine's paths out of what is shared. The project's become relative."""

import re
from collections.abc import Iterable
from functools import cache

from forge_assets.agents.records import OUTSIDE, ROOT, SessionRecord
from forge_assets.agents.steps.paths import ProjectPaths
from forge_assets.agents.steps.sessions import HOME
from forge_assets.model.paths import is_absolute, joined, posix
from forge_assets.store.files import digest_of

# A path in text is a start, such as `/` or `C:\`, where no word runs into it, and then the rest.
_REST = r"""(?:\\ |[^\s"'`<>|;,:()\[\]{}])*"""
_START = r"(?:file://)?(?:/|~[/\\]|\$\{?HOME\}?/|%USERPROFILE%|[A-Za-z]:[/\\]|\\\\(?=\w+\\))"
_AFTER_A_BREAK = r"(?:(?<![\w./\\~*$<})\]-])|(?<=\s-[A-Za-z])|(?<=\\[nt]))"
_SYSTEM_FOLDERS = """
    Applications Library System Users Volumes data etc home media mnt nix opt private proc root
    run snap srv tmp usr var work workspace workspaces
""".split()
_FILE = re.compile(r"/[^/]+/.*\.[A-Za-z]\w{0,7}")
_PROGRAM = re.compile(r".*/s?bin/([\w.+-]+)")


class LocalPaths:
    """In text, `/api/users` may be a route, so a path is known by its top folder or extension."""

    def __init__(
        self, paths: ProjectPaths, sessions: list[SessionRecord], used: Iterable[str]
    ) -> None:
        folders = {f for s in sessions for f in (s.cwd, s.checkout) if f and is_absolute(f)}
        named = {path for path in used if is_absolute(path)} | folders
        self._paths, self._rewritten = paths, cache(self._rewrite)
        self._tops = {*_SYSTEM_FOLDERS, *(path.split("/")[1] for path in named)} - {""}
        # These are found wherever they stand, and even if they hold a space.
        self._homes = {home[0] for home in map(HOME.match, folders) if home}
        known = self._homes | {path for path in named if re.search(r"[ ',;()\[\]]", path)}
        spelt = [re.escape(p).replace("/", r"[/\\]+") for p in sorted(known, key=len, reverse=True)]
        starts = "|".join([*spelt, _AFTER_A_BREAK + _START])
        self._pattern = re.compile(
            rf"""(?<=["'])(?:~|/\w+)/[\w ./-]{{1,300}}(?=["'])|(?:{starts}){_REST}"""
        )

    def inner(self, path: str) -> str | None:
        """A path from the project's root, which is itself `ROOT`. None if it is outside."""
        if is_absolute(path):
            return self._paths.inner(path) or self._paths.inner(f"{path}/{ROOT}")
        return path if is_inner(path) else None

    def text(self, text: str, root: str = "") -> str:
        """The text with the project's paths put under `root`, and other local ones hidden."""
        return self._pattern.sub(lambda found: self._rewritten(found[0], root), text)

    def _is_local(self, path: str) -> bool:
        if path.startswith("/dev/") and path.count("/") == 2:  # a device, such as /dev/null
            return False
        is_known = path.split("/")[1] in self._tops or any(home in path for home in self._homes)
        return is_known or _FILE.fullmatch(path) is not None

    def _rewrite(self, spelt: str, root: str) -> str:
        bare = spelt.rstrip(".…!?\\")
        path, ending = posix(bare.removeprefix("file://").replace("\\ ", " ")), spelt[len(bare) :]
        if bare.startswith("/") and not self._is_local(path):
            return spelt
        if " /" in spelt:  # a quoted command, and not one path
            return " ".join(self.text(word, root) for word in spelt.split(" "))
        if is_absolute(path) and (inner := self.inner(path.rstrip("/"))):
            return joined(root, inner) + "/" * path.endswith("/") + ending
        if program := _PROGRAM.fullmatch(path):
            return program[1] + ending
        # The hash lets a finding tell one such path from another.
        return f"{OUTSIDE}/{digest_of(HOME.sub('~', path))[:6]}{ending}"


def is_inner(path: str) -> bool:
    """Whether a path is relative, and cannot lead out of the folder that it starts in."""
    return (
        bool(path)
        and not is_absolute(path)
        and path[0] not in "~\\$"
        and ".." not in path.split("/")
    )
