"""The commands, paths and names in a sentence, and whether it requires or forbids them."""

import re
from collections.abc import Iterator
from functools import lru_cache

from forge_assets.knowledge.sources.rows import Mention
from forge_assets.knowledge.tables import SubjectKind
from forge_assets.knowledge.technologies import technologies
from forge_assets.text.patterns import lazy
from forge_assets.text.shell import without_comment

_RUNNERS = frozenset(
    "git gh make just task mise npm pnpm yarn bun npx node deno uv uvx pip poetry python python3 "
    "pytest ruff mypy tox go gofmt cargo bundle rake rails mvn gradle dotnet mix composer docker "
    "kubectl terraform rm sudo curl tsc eslint prettier bash sh".split()
)
_SHELLS = ("bash", "sh", "shell", "zsh", "console", "powershell")
_CODE = r"`[^`]{1,200}`"
_WORD = r"[\w@.*/-]*[\w*/]"
_ITEM = rf"(?:{_CODE}|{_WORD})"
_LIST = rf"{_ITEM}(?: v\d\S*)?(?:(?:, (?:or |and )?| or | and |/)(?!any |other ){_ITEM})*"
_ACT = (
    r"(?:\w+ly )?(?:use|using|run|call|import|install|add|introduce|edit|modify|change|touch|commit"
    r"|delete)(?: or \w+)?(?: (?:the|any|anything|files?|code|under|in|inside|from|bare"
    r"|of|these|following|commands))*"
)
_NO = (
    r"\b(?:never|do not|don[’']t|(?:must|may|shall) not|forbidden|prohibited"
    r"|not (?:allowed|permitted) to|not to do|under no circumstances)"
)
# Any other word in a lead-in may narrow it or turn it round, as in "Do not merge until you:".
_EMPTY_WORDS = (
    r"(?: (?:do|ever|any|of|the|this|these|following|things|actions|commands|patterns|practices"
    r"|should|may|must|you|to))*"
)
_INSTEAD = r"(?:,? (?:and )?\(?(?:not|never)| instead of| rather than)"
_OR_ELSE = lazy(r" instead\b| rather than")
_SWAP = lazy(rf"(?i)\buse {_ITEM}[^.;]{{0,40}}?{_INSTEAD} (?P<what>{_LIST})")
_RETIRED = (
    r"\b(?:deprecated|obsolete|retired|outdated|superseded|abandoned|stopped|no longer|used to"
    r"|(?:old|former|previous|legacy|removed) "
    r"(?:rules?|ways?|conventions?|approach\w*|practices?))\b"
)
_ADVERSE = lazy(
    rf"(?i){_NO}|{_RETIRED}|[❌🚫⛔]|(?<!^to )\bavoid\b"
    r"|\b(?:not (?:to|do|allowed|permitted)|no-?nos"
    r"|(?:should|can)(?: ?not|n[’']t)|donts|banned|disallowed|discouraged|rejected|off.limits|bad"
    r"|wrong|incorrect|out of scope|non-goals|anti-?patterns?|mistakes?|pitfalls?|smells)\b"
)
_BANS = [
    lazy(pattern, re.I)
    for pattern in (
        rf"{_NO}(?:{_EMPTY_WORDS}:(?: \d+\.)?)? {_ACT}:? (?P<what>{_LIST})",
        rf"(?:{_NO}{_EMPTY_WORDS}:?|(?:^|[.;:] )no) "
        rf"(?P<what>{_CODE}(?:(?:, (?:or )?| or ){_CODE})*)",
        rf"(?:^|[.;,] |files (?:under|in) )(?P<what>{_LIST}) (?:is|are|must|may) "
        r"(?:forbidden|banned|prohibited|not (?:allowed|permitted)|(?:not|never) be (?:used|run"
        r"|edited|changed|modified))",
        rf"\bnothing (?:in|under) (?P<what>{_LIST}) (?:may|should) be (?:edited|changed|modified)",
    )
]
_BARE_COMMAND = lazy(rf"(?i)\b(run|use) ((?:{'|'.join(_RUNNERS)}) [a-z][\w:-]*(?: --?[\w-]+)*)")
_ENDS_COMMAND = "for in to or and before on when instead not with as".split()
_ANY_NO = lazy(rf"{_NO}|\b(?:not|no|avoid|instead of|rather than|without|skip)\b", re.I)
_RUNS = lazy(r"(?i)\b(?:run|execute|invoke|call|use|pass)(?: (?:the|both|all|instead))?:? $")
_ASKS_FIRST = lazy(r"(?i)\b(?:ask|confirm\w*|approv\w+|permission|authori[sz]\w+)\b")
_OPTIONAL = lazy(r"(?i)\b(?:can|may|optional\w*|consider|if needed|e\.g\.|for example)\b")
_OCCASION = lazy(r"(?i)\b(?:before|after|when(?:ever)?|if|unless)\b(?:[^,.;:()`]|`[^`]*`){3,80}")
_REASON = lazy(
    r"(?i)^,? or (?:any|other) |[;:(—–]|[.!?](?:\s|$)| - |,? (?:because|since|as it|it |they |use )"
)
_OPENING = lazy(r"(?i)(?:^|[.:] )((?:in|for|when|if) [^,.:]+)[,:] *$")
_FILE = lazy(r"[\w.*-]*\.(?:[a-z]{1,2}|json|ya?ml|toml|lock|tsx|jsx|mdc|txt|env|cfg|ini|html|css)")
_PATH = lazy(r"[\w.~@*-]+(?:/[\w.@*\[\]-]*)+")


def is_adverse(label: str) -> bool:
    """Whether a heading or a lead-in may speak against what follows it."""
    long_aside = r"\((?:[^\s()]+ ){4,}[^\s()]+\)"
    return bool(_ADVERSE.search(re.sub(f"{_CODE}|{long_aside}", "", label)))


def is_retired(label: str) -> bool:
    """Whether what follows it, a ban included, may hold no more."""
    return bool(re.search(_RETIRED, re.sub(_CODE, "", label), re.I))


def _clause_before(text: str, position: int) -> str:
    return re.split(r"(?<=[.!?;])(?<!\d\.) (?=\w)| [—–] ", text[:position])[-1]


@lru_cache(maxsize=8192)
def mentions_in(text: str) -> tuple[Mention, ...]:
    """The answer is cached, so the caller must not change it."""
    text = _BARE_COMMAND.sub(_quoted, text[:2000])
    text = re.sub(r"(?i)\b(?:never|do not|don[’']t) forget(?: to)?\b", "Always", text)
    is_live = not is_retired(re.split(r"[.!?;] ", text)[0].rpartition(": ")[0])
    found = {mention.subject: mention for mention in _banned(text) if is_live}
    for span in re.finditer(_CODE, text):
        subject = span[0].strip("` ")
        before = _clause_before(text, span.start())
        after = re.split(r"[.!?;](?: |$)", text[span.end() :])[0]
        mention = Mention("names", _kind_of(subject), subject)
        if is_live and _is_required(mention.kind, before, after):
            occasion = _OCCASION.search(f"{before}{span[0]}{after}")
            mention.stance, mention.condition = "requires", occasion and occasion[0].strip()
        found.setdefault(subject, mention)
    return tuple(found.values())


def _is_required(kind: SubjectKind, before: str, after: str) -> bool:
    """Whether it is what the sentence says to run or use, and no choice among several."""
    before = re.sub(rf"(?:{_CODE}(?:,? and |, | && |,? then ))+$", "", before)
    own = before.removesuffix(": ").rpartition(": ")[2]
    is_listed = kind == "command" and before.endswith(": ") and _OCCASION.search(before)
    is_free = _OPTIONAL.search(before) or _ASKS_FIRST.search(before) or after.startswith(" or ")
    is_denied = _ANY_NO.search(re.sub(r"(?i)\bif you (?:skip|do not|don.t)\b", "", own))
    is_under_a_ban = is_adverse(before.rpartition(": ")[0]) or before.startswith(("❌", "🚫"))
    return bool(_RUNS.search(before) or is_listed) and not (is_free or is_denied or is_under_a_ban)


def _quoted(found: re.Match[str]) -> str:
    """`Never run git push --force` names a command, though it has no backticks."""
    is_quoted = found.string.count("`", 0, found.start()) % 2
    is_prose = found[2].split()[1].lower() in _ENDS_COMMAND
    return found[0] if is_quoted or is_prose else f"{found[1]} `{found[2]}`"


def _banned(text: str) -> Iterator[Mention]:
    """Only the direct objects of a ban. What stands after them limits it."""
    # Under "Don't", either half of "use this instead of that" may be the one that is meant.
    bans = [b for p in _BANS for b in p.finditer(text) if not _OR_ELSE.match(text, b.end())]
    swaps = [b for b in _SWAP.finditer(text) if not is_adverse(_clause_before(text, b.start()))]
    for ban in (*bans, *swaps):
        limits = [_REASON.split(text[ban.end() :])[0], *re.findall(r"(?i)exceptions?: .*", text)]
        if opening := _OPENING.search(text[: ban.start()]):
            limits.insert(0, opening[1])
        condition = " ".join(limits).strip(" ,)") or None
        for item in re.findall(_ITEM, ban["what"]):
            subject = item.strip("` ")
            is_name = re.search(r"\w[./]\w|/$|^\.\w", item) or item.lower() in _RUNNERS
            is_library = item.lower() in technologies() or _is_package(item, text)
            if item[0] == "`" or is_name or is_library:
                yield Mention("forbids", _kind_of(subject), subject, condition)


def _is_package(word: str, text: str) -> bool:
    """A hyphenated word is a package if no noun follows it, unlike in `use third-party code`."""
    return "-" in word and bool(re.search(rf"{re.escape(word)}(?: v\d| for |[.;,]|$)", text))


def _kind_of(subject: str) -> SubjectKind:
    first, _, rest = subject.partition(" ")
    if first in _RUNNERS and (rest or first not in ("go", "node", "python")):
        return "command"
    if rest:
        is_typed = re.fullmatch(r"[a-z./][\w./-]* [\w -./:=<>&|@]+", subject)
        return "command" if is_typed and not re.search(r"[()]|=\s", rest) else "name"
    is_library = subject.lower() in technologies() or subject.startswith("@")
    is_path = _PATH.fullmatch(subject) or _FILE.fullmatch(subject)
    return "path" if is_path and not is_library else "name"


def shell_commands(code: str, language: str) -> list[tuple[int, str]]:
    """The commands of a fenced block, each after the number of its line there."""
    if language and language not in _SHELLS:
        return []
    lines = [without_comment(line.strip().removeprefix("$ ")) for line in code.split("\n")]
    is_shell = language or lines[0].partition(" ")[0] in _RUNNERS
    commands = [(number, line) for number, line in enumerate(lines) if re.match(r"[\w.]", line)]
    return commands if is_shell else []
