"""Which programs a shell command line runs. It reads the common forms, and never fails."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple


class Program(NamedTuple):
    name: str
    args: tuple[str, ...]


class Stage(NamedTuple):
    program: Program
    words: tuple[str, ...]
    """As they were typed, with wrappers and variables, but with no redirection."""


class Pipeline(NamedTuple):
    program: Program
    filters: tuple[Program, ...]
    then: str  # what joins it to the next one: `&&`, `||`, `&` or `;`


# A command may have been cut, so each closing mark is optional.
_QUOTED = r"""'[^']*'?|"(?:[^"\\]+|\\.)*"?"""
_SUBSTITUTION = r"\$\((?:[^()]+|\([^()]*\))*\)?"
_WORD = rf"""(?:[^\s'"\\$&|;()]+|{_QUOTED}|{_SUBSTITUTION}|\\.|\$|(?<=>)&|&(?=>))+"""
_TOKEN = rf"(?s)#[^\n]*|{_WORD}|&&|\|[|&]?|[;&\n)]"
_PIECE = r"""(?s)'([^']*)'?|"((?:[^"\\]+|\\.)*)"?|\\([^n])|([^'"\\]+|.)"""
_OPENER = r"""(?<!<)<<-?[ \t]*["'\\]?([A-Za-z_][\w-]{0,99})"""
_MAX_NESTING = 4
_JOINS = {"&&": "&&", "||": "||", "&": "&", ";": ";", "\n": ";"}

_GROUP_ENDS = (")", "}", "done", "fi")
_KEYWORDS = frozenset("if then elif else while until do ! { } done fi esac".split())
_WRAPPERS = frozenset(
    "env time timeout gtimeout sudo nice nohup exec command xargs stdbuf xvfb-run cross-env dotenv "
    "npx pnpx bunx uvx rtk proxy xcrun".split()
)
# These run another program when the given word comes first.
_LAUNCHERS = {
    **dict.fromkeys("uv poetry pdm pipenv pipx hatch rye pixi conda coverage".split(), ("run",)),
    **dict.fromkeys("npm pnpm yarn bun bundle mise direnv".split(), ("exec", "dlx", "x")),
    **dict.fromkeys(("python", "py"), ("-m",)),
    "go": ("tool",),
}
_OPTIONS_WITH_VALUE = frozenset(
    "-C -u -n -I --filter --dir --directory --prefix --project --package --with --extra --group "
    "--python --cwd --workspace --git-dir".split()
)
_CONTAINERS = ("docker", "docker-compose", "podman", "kubectl")
_CONTAINER_OPTIONS = frozenset(
    "-e -w -u -v -p -n -c --env --env-file --workdir --user --volume --name --network --platform "
    "--entrypoint --namespace".split()
)
_SHELLS = ("sh", "bash", "zsh")
_VIEWERS = frozenset(
    "cat bat head tail less more nl tac sed awk cut sort uniq tr wc grep egrep fgrep rg ag ls tree "
    "find fd jq yq diff comm xxd od hexdump strings base64 zcat env printenv read".split()
)
_GIT_VIEWS = frozenset(
    "diff show log blame grep status reflog shortlog cat-file ls-files ls-tree config "
    "rev-parse".split()
)
_BUILTINS = frozenset("cd pushd popd echo printf export set unset sleep true : for [ [[".split())


@lru_cache(maxsize=8192)
def pipelines(command: str) -> tuple[Pipeline, ...]:
    """The pipelines of a command line, in order, with wrappers such as `uv run` taken off."""
    found: list[Pipeline] = []
    stages: list[Program] = []
    words: list[str] = []
    ends_group = False
    for token in [*re.findall(_TOKEN, command.replace("\\\n", " ")), ";"]:
        if token not in _JOINS and token[0] != "|":
            ends_group = ends_group or (token in _GROUP_ENDS and not stages)
            if token[0] != "#" and token != ")":
                words.append(token.strip("'\""))
        elif words:
            if program := _unwrapped(words) or (Program(":", ()) if token == "|" else None):
                stages.append(program)
            words = []
            if stages and token in _JOINS:
                filters = tuple(stages[1:])
                if ends_group and filters:  # `(a && b) | tail` hides the exit code of both
                    found = _filtered(found, filters)
                found += _opened(Pipeline(stages[0], filters, _JOINS[token]))
                stages = []
            ends_group = ends_group and bool(stages)
    return tuple(found)


@lru_cache(maxsize=8192)
def stages(command: str) -> tuple[Stage, ...]:
    """Each program of a command line, filters too."""
    tokens = re.findall(_TOKEN, command.replace("\\\n", " "))
    found = []
    for is_join, group in groupby(tokens, lambda token: token in _JOINS or token[0] in "|)#"):
        words = (*takewhile(lambda word: not re.match(r"[\d&]?[<>]", word), group),)
        if not is_join and (program := _unwrapped([word.strip("'\"") for word in words])):
            found.append(Stage(program, words))
    return tuple(found)


def redirected(command: str) -> Iterator[tuple[Program, dict[str, str], bool]]:
    """Each program, the word after each sign such as `>`, and whether a pipe follows. No quotes."""
    words, redirects, sign = list[str](), dict[str, str](), ""
    for token in [*re.findall(_TOKEN, command.replace("\\\n", " ")), ";"]:
        if token in _JOINS or token[0] in "|)#":
            if program := _unwrapped(words):
                yield program, redirects, token == "|"
            words, redirects, sign = [], {}, ""
            continue
        if found := re.match(r"[1&]?(\d?>[>&]?|<+)", token):
            sign, token = found[1], token[found.end() :]
        word = _unquoted(token, range(len(token)))[0]
        if not sign:
            words.append(word)
        elif token:
            redirects[sign], sign = word, ""


def spelled_pipelines(
    command: str, positions: Sequence[int] = (), depth: int = 0
) -> Iterator[tuple[str, list[int]]]:
    """Each pipeline as its programs get it, with the position that each character came from.

    Quotes are gone, one space parts two words, and white space within a word is NUL. A word
    that holds several may be a command too, as after `ssh host`, so its pipelines are included.
    """
    positions = positions or range(len(command))
    words: list[str] = []
    spelled: list[int] = []
    for token in re.finditer(_TOKEN, command.replace("\\\n", "  ")):
        if token[0] in _JOINS or token[0] == ")":
            if words and words[-1] != "|":
                yield " ".join(words), spelled
                words, spelled = [], []
            continue
        word, origins = _unquoted(token[0], positions[token.start() : token.end()])
        words.append(re.sub(r"\s", "\0", word))
        spelled += [*origins, 0]
        if " " in word and depth < _MAX_NESTING:
            inner = word.replace("$(", "; ").replace("#", " ", word[0] == "#")
            yield from spelled_pipelines(inner, origins, depth + 1)
    yield " ".join(words), spelled


def with_documents(command: str) -> Iterator[tuple[str, str | None]]:
    """Each line of a command, with the text of the here-document that it opens, if any."""
    lines = iter(command.split("\n"))
    for line in lines:
        opener = re.search(_OPENER, line)
        yield line, "\n".join(_until(opener[1], lines)) if opener else None


def without_comment(line: str) -> str:
    tokens = re.finditer(_TOKEN, line) if "#" in line else ()
    return next((line[: token.start()].rstrip() for token in tokens if token[0][0] == "#"), line)


def without_cd(command: str) -> str:
    """A command as it is shown: the folder that it starts in is one machine's, and says little."""
    return re.sub(rf"""^cd (?=['"]?/)(?>{_WORD}) *(?:&&|;|\n)""", "", command)


def operands(program: Program) -> list[str]:
    """The arguments before any `--` that are not options: `test` in `pnpm --filter ui test`."""
    args = program.args[: program.args.index("--")] if "--" in program.args else program.args
    return [
        arg
        for previous, arg in pairwise(("", *args))
        if not (arg.startswith(("-", "+")) or ">" in arg or previous in _OPTIONS_WITH_VALUE)
    ]


def line_count(program: Program) -> int:
    """How many lines `head` or `tail` lets through. A count of bytes promises none."""
    count = re.search(r"\d{1,9}", " ".join(program.args))
    return 0 if "-c" in program.args else int(count[0]) if count else 10


def is_viewer(program: Program) -> bool:
    """Whether it prints files, history or the environment."""
    if program.name == "git":
        return not _GIT_VIEWS.isdisjoint(operands(program)[:1]) or "show" in program.args[:2]
    if program.name == "gh":
        return program.args[:2] == ("pr", "diff")
    return program.name in _VIEWERS


def is_builtin(program: Program) -> bool:
    """Whether it only sets the scene or prints what it is given, as `cd` and `echo` do."""
    return program.name in _BUILTINS


def _until(marker: str, lines: Iterator[str]) -> Iterator[str]:
    return takewhile(lambda line: line.strip() != marker, lines)


def _unquoted(word: str, positions: Sequence[int]) -> tuple[str, list[int]]:
    kept: list[int] = []
    for piece in re.finditer(_PIECE, word):
        span = range(*piece.span(piece.lastindex or 0))
        kept += [at for at in span if not (piece[2] and word.startswith('\\"', at))]
    return "".join(word[at] for at in kept), [positions[at] for at in kept]


def _unwrapped(words: list[str]) -> Program | None:
    program, position = None, 0
    while position < len(words):
        word = words[position]
        position += 2 if word in _OPTIONS_WITH_VALUE else 1
        if not word or word in _KEYWORDS or "=" in word or word[0] in "-<>0123456789":
            continue
        name = word.rpartition("/")[2].removesuffix(".exe").partition("@")[0]
        program = Program("python" if name.startswith("python") else name, tuple(words[position:]))
        if length := _launcher_length(program):
            position += length
        elif name not in _WRAPPERS or program.args[:1] == ("-v",):  # `command -v` only looks
            break
    return program


def _launcher_length(program: Program) -> int:
    """How many arguments come before the program that it launches, or 0 if it launches none."""
    if program.name in _CONTAINERS:
        return _container_length(program)
    for verb in _LAUNCHERS.get(program.name, ()):
        if verb in program.args[:3]:
            return program.args.index("--" if "--" in program.args[:3] else verb) + 1
    return 0


def _container_length(program: Program) -> int:
    """The same, for `docker compose exec -T web rspec`: all up to the container's name."""
    has_verb = False
    for at, (previous, arg) in enumerate(pairwise(program.args), 1):
        has_verb = has_verb or (at <= 6 and previous in ("exec", "run"))
        if has_verb and not arg.startswith("-") and previous not in _CONTAINER_OPTIONS:
            return at + 1
    return 0


def _filtered(parts: Iterable[Pipeline], filters: tuple[Program, ...]) -> list[Pipeline]:
    return [part._replace(filters=part.filters + filters) for part in parts]


def _opened(pipeline: Pipeline) -> list[Pipeline]:
    """`bash -c SCRIPT` runs what the script does, in a container too."""
    name, args = pipeline.program
    for position, arg in enumerate(args[:-1] if name in (*_SHELLS, "docker") else ()):
        if arg in ("-c", "-lc", "-ec") and (name in _SHELLS or args[position - 1] in _SHELLS):
            inner = _filtered(pipelines(args[position + 1]), pipeline.filters)
            return inner[:-1] + [last._replace(then=pipeline.then) for last in inner[-1:]]
    return [pipeline]
