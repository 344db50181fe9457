"""Masks secrets. All text passes through here before it is stored."""

import re
from functools import cache, lru_cache

from forge_assets.model.text import printable

MASK = "****"
_LOOKAHEAD, _SHORT = 400, 40
_RANDOM = re.compile("[A-Za-z0-9]{16,}")

_NAMES = (
    r"(?:secret|token|passw(?:or)?d|pwd|passphrase|credentials?"
    r"|(?:api|access|private|account|signing|encryption)[_-]?key|[_-]pass|[_-]auth)"
)
_NAME_HINTS = ("secret", "token", "pass", "pwd", "credential", "key", "auth")
# Plainly not a secret: a variable or call, a placeholder, or a word of code or prose.
_HARMLESS = (
    r"(?![$<{(\[%*&=]|(?:true|false|null|none|nil|undefined|string|str|required|missing|expired"
    r"|invalid)\b|[a-z_.]+[(\[]|(?:process\.env|os\.|self\.|this\.))"
)
_VALUE = r"""[^\s"'`,;&\\]"""

# Each rule has words that a text must hold for the rule to be worth running, and a pattern. What
# its first group matches is kept, and the rest is masked.
Rule = tuple[tuple[str, ...], str]
_BY_SHAPE: tuple[Rule, ...] = (
    (
        ("sk-", "xai-", "gsk_", "github_pat_", "glpat-", "pypi-", "rnt_", "bkt_"),
        r"(?<![A-Za-z0-9])()(?:sk-(?:ant|proj)-[\w-]{20,}|sk-[\w-]{32,}|sk-[A-Za-z0-9]{20,}"
        r"|(?:xai-|gsk_|github_pat_|glpat-|pypi-|rnt_|bkt_)[\w-]{20,})",
    ),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "hf_", "k_live_", "k_test_", "whsec_"),
        r"()(?:gh[pousr]_[A-Za-z0-9]{20,}|(?:npm|hf)_[A-Za-z0-9]{30,}"
        r"|(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10,})",
    ),
    (
        ("akia", "asia", "aiza", "xox", "xapp-", "ya29.", "sg."),
        r"()(?:A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|(?:xox[a-z]|xapp)-[\w-]{10,}|ya29\.[\w.-]{20,}"
        r"|\bSG\.[\w-]{16,}\.[\w-]{16,})",
    ),
    (("eyj",), r"(?<![\w-])()eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)?"),
    (("hooks.slack.com",), r"(hooks\.slack\.com/\w+/)[\w/-]{8,}"),
    (("://",), r"(://[^\s:/@]{0,100}:)(?:[^\s/]{1,200}|(?![$<{]|\d*/)[^\s@\"']{1,200})(?=@)"),
)
_RULES: tuple[Rule, ...] = (
    (
        ("private key",),
        r"(?s)()-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
        r".*?(?:-----END [A-Z ]{0,50}-----|\Z)",
    ),
    *_BY_SHAPE,
    (
        ("bearer", "authorization"),
        r"""(?i)(bearer\s+(?=\S{0,40}\d|\S{20})|authorization["']?\s{0,3}[:=]\s{0,3}["']?"""
        r"(?:(?:basic|token)\s+)?)[\w.~+/=-]{12,}",
    ),
    (
        ("mysql", "mariadb", "sshpass"),
        r"""((?:mysql\w*|mariadb|sshpass)\b[^\n|;&]{0,200}? -p ?["']?)[^\s"'-]{4,}""",
    ),
    (("curl ",), r"""((?:\s-u|--user)[ =]["']?[^\s:]{1,100}:)[^\s"']+"""),
    (
        _NAME_HINTS,
        rf"""(?i)({_NAMES}(?:[_-]?(?:key|value|id|base))?\\?["']?\s{{0,3}}(?::=|=>|[:=])\s{{0,3}}"""
        rf"""\\?(["']))(?![$<{{*])[^"'\n]{{4,500}}?(?=\\?\2)""",
    ),
    (
        _NAME_HINTS,
        rf"""(?i)({_NAMES}(?:[_-]?(?:key|value|base))?["']?(?:=|[ \t]{{0,3}}[:=][ \t]{{0,3}}"""
        rf"(?={_VALUE}{{0,40}}[\d!@#$%^+/]|{_VALUE}{{16}}))){_HARMLESS}{_VALUE}{{5,}}",
    ),
    (("pass",), rf"(?i)(passw(?:or)?d:[ \t]{{1,3}}){_HARMLESS}{_VALUE}{{5,}}(?=[ \t]*(?:\n|\Z))"),
    (("--",), rf"(?i)(--(?:[a-z]{{1,20}}-)?{_NAMES}[ ]+[\"']?){_HARMLESS}(?!-){_VALUE}{{5,}}"),
    (
        ("pass", "key is", "token is", "secret is"),
        r"""(?i)((?:password|passphrase|api key|token|secret)(?: for \S{1,40})? (?:is|was|to):? """
        rf"""["'`]?|password ["'`]?)(?={_VALUE}{{0,40}}[\d!@#$%^]){_VALUE}{{6,}}""",
    ),
    (
        ("@",),
        r"(?<![\w.+*-])(?!git@)()[\w.+-]{1,64}(?=@(?:[A-Za-z][\w-]{0,62}\.){1,5}[A-Za-z]{2,})",
    ),
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def mask(text: str) -> str:
    """Make text printable, and replace each secret and e-mail name in it with `****`."""
    text = printable(text)
    lower = text.lower()
    for hints, pattern in _RULES:
        for hint in hints:
            if hint in lower:
                text = _masked_by(pattern, text)
                break
    return text


@lru_cache(maxsize=1024)  # every line of a transcript names its session
def mask_name(name: str) -> str:
    """Clean an id or a path. Masking could break a join, so only what is surely a secret goes."""
    name = printable(name)
    if "://" not in name and not _RANDOM.search(name):
        return name
    lower = name.lower()
    for hints, pattern in _BY_SHAPE:
        if any(hint in lower for hint in hints):
            name = _compiled(pattern).sub(_masked_unless_words, name)
    return name


def _masked_unless_words(match: re.Match[str]) -> str:
    """`sk-learn-pipelines-for-the-pricing-model` has a key's prefix, and is a name."""
    is_random = any(
        len(run) >= 30 or not (run.isalpha() or run.isdigit()) for run in _RANDOM.findall(match[0])
    )
    return match[1] + MASK if match[1] or is_random else match[0]


_mask_short = lru_cache(maxsize=1024)(mask)  # models, statuses and branches recur


def _masked_by(pattern: str, text: str) -> str:
    # A search that ignores case is several times slower than one in lower case, so try that first.
    if pattern.startswith("(?i)") and not _compiled(pattern[4:]).search(text.lower()):
        return text
    return _compiled(pattern).sub(rf"\1{MASK}", text)


def preview(text: str, limit: int) -> str:
    """The start of a text, masked. It is cut after masking, so that no half secret is left."""
    if len(text) <= limit:
        return (mask if len(text) > _SHORT else _mask_short)(text).strip()
    head = text[: limit + _LOOKAHEAD]
    masked = mask(head)
    if len(head) < len(text):  # the cut may have left a secret's start, which no rule knows
        masked = masked[: max(len(masked) - _LOOKAHEAD // 4, 0)] or MASK
    elif len(masked) <= limit:
        return masked.strip()
    return masked[: limit - 1].strip() + "…"
