"""Finds secrets that their shape or their place gives away."""

import re
from collections.abc import Iterable, Iterator

from forge_assets.text.secrets.labels import Span
from forge_assets.text.secrets.values import is_random

_BASE64 = "[A-Za-z0-9+/=]"
_KEY_MARK = "[A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
_IN_BLOCK = "(?:(?!-----BEGIN ).)"
_LINE_BREAK = r"(?:\s|\\[rn])"
# A header alone is talk about keys. A block that was cut short ends with its last line of base64.
_PRIVATE_KEY = re.compile(
    rf"-----BEGIN {_KEY_MARK}"
    rf"(?={_IN_BLOCK}{{0,200}}?{_BASE64}{{48}}|{_LINE_BREAK}{{0,40}}+{_BASE64}{{16}}"
    rf"|(?:{_LINE_BREAK}++{_BASE64}++){{1,2}}{_LINE_BREAK}++-----END)"
    rf"(?:{_IN_BLOCK}*?-----END {_KEY_MARK}"
    rf"|(?:{_IN_BLOCK}{{0,200}}?{_BASE64}{{16,}}+)++(?:\n{_BASE64}++(?![^\n]))?)",
    re.DOTALL,
)

_PREFIXES = (
    r"sk[-_]|xai-|gsk_|pplx-|r8_|hf_|nvapi-|tvly-|gl(?:rt|dt|ptt|sa|c)[-_]|pypi-"
    r"|npm_|rubygems_|dckr_(?:pat|oat)_|do[opr]_v1_|dapi|shp(?:at|ca|pa|ss)_|sbp_|sntry[su]_"
    r"|GOCSPX-|ya29\.|hv[sb]\.|PMAK-|NRAK-|ATATT|xkeysib-|AGE-SECRET-KEY-|rnt_|bkt_"
)
# These starts are so rare that they count even in the middle of a word.
_SURE_KEY = (
    r"gh[pousr]_[A-Za-z0-9]{20,}|(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10,}"
    r"|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|(?:xox[a-z]|xapp)-[\w-]{10,}"
    r"|(?:sk-ant-|sk-proj-|github_pat_|glpat-)[\w-]{20,}"
)
_DOTTED_KEY = r"eyJ[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]+)*|SG\.[\w-]{16,}+\.[\w-]{16,}"
_VENDOR_KEYS = re.compile(
    rf"(?P<sure>{_SURE_KEY}|(?<![\w-])(?:{_DOTTED_KEY}|sk-[A-Za-z0-9]{{20,}}+(?![\w-])))"
    rf"|(?:(?<![A-Za-z0-9])|(?<=\\n))(?:{_PREFIXES})(?P<body>[\w-]{{20,}}+(?:\.[\w-]{{16,}})*)",
    re.ASCII,
)
# Other vendors' keys are a short prefix and a random body. Ids are too, but most are shorter.
_ID_PREFIX = r"(?:sha\d|toolu|srvtoolu|msg|req|call|resp|chatcmpl|session|id|pk)[\d_-]"
_OTHER_KEY = re.compile(
    rf"(?<![\w/+-])(?!{_ID_PREFIX})(?:(?:[a-z][a-z\d]{{1,11}}|[A-Z]{{2,8}})[_-]){{1,3}}"
    r"(?P<body>[A-Za-z0-9]{30,}+)[\w-]*",
    re.ASCII,
)
_WORDS_AS_X = re.sub(rb"[^ ]", b"x", re.sub(rb"[^\w-]", b" ", bytes(range(256))))
# Most long words are names in code, hashes, UUIDs or the ids of calls.
_PLAIN_OR_KEY = re.compile(
    r"(?:(?:[A-Z]?[a-z]{2,15}+(?![a-z])|[A-Z]{2,12}+(?![A-Za-z\d])|[_.-])++"
    r"|[\da-f-]++(?:\.[a-z]+)?|toolu_\w{24})(?![\w.-])|(?P<key>[\w.-]*)",
    re.ASCII,
)
_CAPITAL_THEN_SMALL = re.compile("[A-Z][a-z]")
_UNBROKEN = re.compile("[A-Za-z0-9]{16,}")

_URL_SECRET = re.compile(
    r"://(?:(?:[^\s:/@{]|\{[^\s}]{1,60}\}){0,100}+:(?![<{]|\$(?:[{(]|[A-Za-z_]+@)|%s@)"
    r"""(?P<password>[^\s/"]{1,200}|(?!\d*/)[^\s@"']{1,200})(?=@)"""
    r"|(?P<token>[A-Za-z0-9]{32,200})(?=@)"
    r"|(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/(?P<hook>[\w/-]{8,})"
    r"|api\.telegram\.org/bot(?P<bot>\d+:[\w-]{20,}))"
)

_MAILBOX = re.compile(
    r"(?<![\w.+*$-])(?:(?<!\\)|(?<=\\)[nt])[.+-]*+"
    r"(?!(?:git|this|super|return)\Z)((?<!\\)[\w.+-]{1,64})\Z"
)
_VERSION = r"v?\d+\.[\dx]"
_FILE_TYPE = (
    r"(?:png|jpe?g|gif|svg|webp|avif|ico|pdf|[cm]?[jt]sx?|svelte|vue|astro|html|s?css|json|ya?ml"
    r"|toml|txt|log|md|py|rb|go|lock|patch|tgz|gz|zip|service|socket|timer|target|mount|slice)"
)
_DOMAIN = re.compile(
    rf"@(?!{_VERSION})(?>(?:[^\W_][\w-]{{0,62}}\.){{1,5}}(?=[A-Za-z]{{2}}))"
    rf"(?!{_FILE_TYPE}\b)[A-Za-z]{{2,24}}+(?!\(|:[/~])"
)
_REMOTE_SHELL = re.compile(r"\b(?:ssh|ssh-copy-id|sftp|mosh)(?:://|(?: -\w+(?: [^\s-]\S*)?)* )\Z")


def private_keys(text: str) -> Iterable[Span]:
    return [match.span() for match in _PRIVATE_KEY.finditer(text)] if "PRIVATE KEY" in text else ()


def prefixed_keys(text: str, lower: str) -> Iterator[Span]:
    """Every key holds a long word. Finding those first spares the patterns most of the text."""
    words, done = lower.encode().translate(_WORDS_AS_X), 0
    while (at := words.find(b"x" * 20, done)) >= 0:
        previous, word = done, _PLAIN_OR_KEY.match(text, at)
        done = word.end() if word else len(text)
        if word and word["key"]:  # a dot may stand between the prefix and the long word
            yield from _keys_between(text, max(at - 20, previous), done)


def _keys_between(text: str, start: int, end: int) -> Iterator[Span]:
    for match in _VENDOR_KEYS.finditer(text, start, end):
        if match["sure"] or is_random(match["body"]) or _has_random_run(match["body"]):
            yield match.span()
    for match in _OTHER_KEY.finditer(text, start, end):
        if len(_CAPITAL_THEN_SMALL.findall(match["body"])) > 1 and is_random(match["body"]):
            yield match.span()


def vendor_keys(name: str) -> Iterator[Span]:
    """Only the keys that no id or file name could be."""
    return (match.span() for match in _VENDOR_KEYS.finditer(name) if _has_random_run(match[0]))


def _has_random_run(key: str) -> bool:
    """`sk-learn-pipelines-for-the-pricing-model` has a key's prefix, and is a name."""
    return any(
        len(run) >= 30 or not (run.isalpha() or run.isdigit()) for run in _UNBROKEN.findall(key)
    )


def url_secrets(text: str) -> Iterator[Span]:
    for match in _URL_SECRET.finditer(text) if "://" in text else ():
        yield match.span(match.lastgroup or 0)


def email_names(text: str) -> Iterator[Span]:
    for at in (domain.start() for domain in _DOMAIN.finditer(text)):
        name = _MAILBOX.search(text, max(at - 66, 0), at)
        if name and not _REMOTE_SHELL.search(text, max(at - 160, 0), name.start()):
            yield name.span(1)
