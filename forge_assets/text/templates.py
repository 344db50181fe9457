"""What printed lines have in common, once all that varies from run to run is taken out."""

import re
from functools import lru_cache
from zlib import crc32

_VARYING = (
    r"\[outside]/\w+|(?<![\w.])(?:\[project]|[\w.~@-]*)(?:/[\w.@*-]+)*/"
    r"|\b[0-9a-f]{7,40}\b|(?<!HTTP )\b\d+"
)
_QUOTED = r"""(?<!\w)(?:'[^']*+'|"[^"]*+"|`[^`]*+`|‘[^’]*+’)"""
_WORD = r"(?<![\w/\\.@$=-])-{0,2}[^\W\d_]++(?:[-'][^\W\d_]++)*+(?![\w/\\@=]|\.\w)"
_SPEAKERS = r"(?:\S++(?<=[:\]]) ++)*+"
_FEWEST_WORDS, _MOST_WORDS, _FIRST_CJK = 3, 7, "\u2e80"
_NAMES = r"""[/\\]\S*|`[^`]*`|'[^']*'|"[^"]*\""""


def template_of(line: str, *, with_names: bool = True) -> str:
    """A line without its folders, numbers and hashes. The ids of findings rest on this.

    >>> template_of("src/app/main.go:12:3: undefined: x")
    'main.go::: undefined: x'
    >>> template_of("/app/main.go:12: 'os' is unused", with_names=False)
    'is unused'
    """
    return re.sub(_VARYING, "", line if with_names else re.sub(_NAMES, "", line))[:200].strip()


@lru_cache(maxsize=16384)
def shape_of(line: str) -> str:
    """A line's first words, less who says them and what they name. Empty if it has too few.

    >>> shape_of("gh: Could not find the repository 'a/b' (try 2)")
    'could not find the repository try'
    >>> shape_of("Script failed"), shape_of("エラー: ファイルが見つかりません")
    ('', 'エラー ファイルが見つかりません')
    """
    line = re.sub(_QUOTED, "", line).lower()
    words = re.findall(_WORD, line)
    has_speaker = ": " in line or "] " in line
    said = re.findall(_WORD, re.sub(_SPEAKERS, "", line, count=1)) if has_speaker else words
    shape = " ".join((said if len(said) >= _FEWEST_WORDS else words)[:_MOST_WORDS])
    # Chinese and Japanese put no spaces between words.
    is_enough = len(words) >= _FEWEST_WORDS or (len(shape) > 5 and max(shape) > _FIRST_CJK)
    return shape if is_enough else ""


def shape_number(line: str) -> int:
    """What is stored for a shape. It is 0 for a line that has none."""
    return crc32(shape_of(line).encode())
