"""Takes a machine's paths out of the text that is shared. The project's become relative."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import unquote

from forge_assets.agents.records import ACCOUNT, OUTSIDE
from forge_assets.agents.steps.sessions import HOME
from forge_assets.model.paths import is_absolute, joined, posix
from forge_assets.store.files import digest_of

Inner = Callable[[str], str | None]
"""Gives a path from the project's root, or None if it is outside."""

_SYSTEM_FOLDERS = """
    Applications Library System Users Volumes cygdrive data etc home media mnt nix opt private proc
    root run snap srv tmp usr var work workspace workspaces
""".split()
_NO_ONES_NAME = re.compile(
    r"(?i).?|me|root|home|users?|admin|dev|app|node|test|guest|ubuntu|runner|coder|vscode|shared"
)
_NOT_A_HANDLE = r"(?<![a-z\d])(?<!\.com[/:])(?<!\.org[/:])"  # as in a repository's address
_STARTS = (
    r"\w+://(?:file)?/(?:[A-Za-z]:)?|(?:file|smb|afp|nfs|cifs|sftp)://",  # a link
    r"[A-Za-z]:(?:\\|/(?!/))|\\{2,4}(?=[\w?.$-]+\\)|(?<!:)//(?=[\w.$-]+/)",  # a drive or a server
    r"~[\w.-]*[/\\]|\$\{?PWD\}?/\.\./|\$\{?(?:HOME|TMPDIR|XDG_\w+)\}?\"?/|(?:%\w+%|\$env:\w+)[/\\]",
    r"(?:\./)?\.\.[/\\]|(?<![*<])\\?/(?!\\?/)",  # not in a glob, a closing tag or a URL
)
_AFTER_A_BREAK = r"(?:(?<![\w./\\~$})\]-])|(?<=\s-[A-Za-z])|(?<=\\[nt])|(?<=:-))"
_REST = (
    r"""(?:\\ |\{[\w,.-]*\}|(?<=/)"\w[^"\n]{,99}"|(?<=\w)[',](?=\w)| ?\([\w ]{1,30}\)(?=[/\\.]\w)"""
    r"""|\[[\w.]+\](?=[/\\.]\w)|[^\s"'`<>|;,:()\[\]{}])*"""
)
_PREFIX = re.compile(r"^(?:file|\w+(?=:///|://file/))://(?:file)?(?:/(?=[A-Za-z]:))?")
_QUOTED = re.compile(r"""(?: (?![-/~$&|>.])[^\s"'`<>|;:]+){1,12}(?=["'`>])""")
_NEXT_WORD = re.compile(rf" (?![-/\\~$.&]|[A-Za-z]:|\d>)(?=[^\s(])({_REST})")
_EXTENSION = re.compile(r"\w\.[A-Za-z]\w{0,7}$")
_PROGRAM = re.compile(r".*/s?bin/([\w.+-]+)")
_ROUTE = re.compile(
    r"/(?:api|v\d+|o?auth2?|graphql|repos|\.well-known|_next)/|/[^/]+/[gimsdp]{,3}$"
)
_SAYS_ROUTE = re.compile(r"(?:GET|POST|PUT|PATCH|DELETE|HEAD|route|endpoint|page|URL|url)\W{1,3}$")
_MOST_WORDS, _TOP_LENGTH = 5, 10


class LocalPaths:
    """`used` are the paths that sessions worked with, and `files` the project's own."""

    def __init__(self, used: Iterable[str], files: Iterable[str]) -> None:
        named = {path for path in (*used, Path.home().as_posix()) if is_absolute(path)}
        parts = {part for path in files for part in path.split("/")}
        self._project_words = parts | {part.partition(".")[0] for part in parts}
        self._tops = {*_SYSTEM_FOLDERS, *(path.split("/")[1] for path in named)} - {""}
        homes = [home for home in map(HOME.search, named) if home and home.start() < _TOP_LENGTH]
        self._accounts = {Path.home().name, *(home[1] for home in homes)}
        # These are found wherever they stand, and even if they hold a space.
        known = {home[0] for home in homes} | {p for p in named if re.search(r"[ ',;()\[\]]", p)}
        spelt = [re.escape(p).replace("/", r"[/\\]+") for p in sorted(known, key=len, reverse=True)]
        sure = rf"(?<![A-Za-z\d./\\}})\]$])\\?/(?:{'|'.join(map(re.escape, self._tops))})[/\\]"
        encoded = r"(?:%2[Ff]|(?<![\w-])(?:[A-Z]-)?-)(?:Users|home)(?:%2[Ff]|-(?=\w+-))"
        starts = "|".join([*spelt, f"{_AFTER_A_BREAK}(?:{'|'.join(_STARTS)})", sure, encoded])
        self._pattern = re.compile(f"(?:{starts}){_REST}", re.ASCII)

    def text(self, text: str, inner: Inner, root: str = "", *, is_command: bool = False) -> str:
        """The text with the project's paths put under `root`, and other local ones hidden."""
        pieces, done, accounts = [], 0, {*self._accounts}
        while found := self._pattern.search(text, done):
            start, spelt = found.start(), found[0].rstrip(".…!?\\*_")
            end = start + len(spelt)
            path = posix(unquote(_PREFIX.sub("", spelt)).replace("\\ ", " ").replace("\\/", "/"))
            if (is_absolute(path) or HOME.search(path)) and (own := inner(path.rstrip("/"))):
                shown = joined(root, own) + "/" * path.endswith("/")
            elif self._is_no_path(path, spelt, text[max(start - 20, 0) : start], inner):
                shown, end = found[0], found.end()
            elif program := _PROGRAM.fullmatch(path):
                shown = program[1]
            else:
                end = self._end_with_spaces(text, start, end, is_command=is_command)
                shown = hidden(path + text[start + len(spelt) : end])
                accounts.update(HOME.findall(path))
            pieces += [text[done:start], shown]
            done = end
        return self._without_accounts("".join([*pieces, text[done:]]), accounts)

    def _is_no_path(self, path: str, spelt: str, before: str, inner: Inner) -> bool:
        """Whether it is a route, a pattern or a device, or may lead to a file of the project."""
        top = next((part for part in path.split("/") if part not in ("", "..")), "")
        if path.startswith(".") and not HOME.search(path):
            return not top or top in self._project_words or inner(path) is not None
        if not spelt.startswith(("/", "\\/")) or top in self._tops or HOME.search(path):
            return not top or bool(re.fullmatch(r"/dev/\w+", path))
        if re.fullmatch(r"/dev/\w+|/*[^/]*/?", path) or top in self._project_words:
            return True
        is_route = _ROUTE.match(path) or _SAYS_ROUTE.search(before)
        return bool(is_route) and not _EXTENSION.search(path)

    def _end_with_spaces(self, text: str, start: int, end: int, *, is_command: bool) -> int:
        """A path goes on to its closing quote, or over words that lead to more of a path."""
        if text[start - 1 : start] in tuple("\"'`<") and (quoted := _QUOTED.match(text, end)):
            return quoted.end()
        reached, words, is_title = end, 0, True
        while not (is_command or _EXTENSION.search(text, max(end - 12, start), end)):
            word = _NEXT_WORD.match(text, reached)
            name = word[1].rstrip(".…!?\\*_") if word else ""
            is_path = bool(re.search(r"\w[/\\]", name) or _EXTENSION.search(name))
            if not name or words == _MOST_WORDS:
                break
            if is_path and name.partition("/")[0] in self._project_words and not is_title:
                break
            reached, words = reached + 1 + len(name), words + 1
            is_title = is_title and (name[0].isupper() or name[0].isdigit())
            if is_path and (is_title or name.partition("/")[0] not in self._project_words):
                end, words, is_title = reached, 0, True
            elif is_title:
                end = reached
        return end

    def _without_accounts(self, text: str, accounts: set[str]) -> str:
        """A home folder's name also stands alone, as in what `ls -l` and `whoami` print."""
        lower = text.lower()
        for name in sorted(name for name in accounts if name.lower() in lower):
            if not (_NO_ONES_NAME.fullmatch(name) or name in self._project_words):
                text = re.sub(rf"(?i){_NOT_A_HANDLE}{re.escape(name)}(?![a-z\d])", ACCOUNT, text)
        return text


def hidden(path: str) -> str:
    """The hash lets a finding tell one outside path from another."""
    return f"{OUTSIDE}/{digest_of(HOME.sub('~', path))[:6]}"


def is_inner(path: str) -> bool:
    """Whether a path is relative, and cannot lead out of the folder that it starts in."""
    is_relative = bool(path) and not is_absolute(path) and path[0] not in "~\\$"
    return is_relative and ".." not in path.split("/")
