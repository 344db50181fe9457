"""Reduces text to comparable words."""

import re
from functools import lru_cache

from Stemmer import Stemmer

_FILLER = frozenset(
    "a an the of to for in on at by with from into as is are be been was were will shall "
    "must should may can do does we our us it its this that these "
    "those and or all any every each only "
    "also use used uses using has have had i you they their there which what how why when "
    "where who than then so if not no never new via through over per".split()
)
_SAME_MEANING = (
    "change edit modify alter amend rewrite update mutate",
    "delete remove purge erase destroy",
    "store save keep persist write hold contain put commit kept held written",
    "allow permit accept let",
    "deploy release ship",
)
_HUMP = re.compile(r"[A-Z](?<=[a-z]{2}.)(?=[a-z]{3})")
_POSSESSIVE, _WORD = re.compile(r"['’]s\b"), re.compile(r"[^\W_]+")


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """The same for a word's forms, and for the verbs that mean the same."""
    root = _root(word)
    return _STEM_MEANING.get(root, root)


@lru_cache(maxsize=50_000)
def _root(word: str) -> str:
    return str(Stemmer("english", 0).stemWord(word))  # threads must not share a stemmer


def stems(text: str, *, exact: bool = False) -> list[str]:
    """`PublicActivity` gives two words. With `exact`, verbs that mean the same stay apart."""
    parted = _HUMP.sub(r" \g<0>", _POSSESSIVE.sub(" ", text)).lower()
    words = (word for word in _WORD.findall(parted) if word not in _FILLER and not word.isdigit())
    return [*map(_root if exact else stem, words)]


_STEM_MEANING = {_root(w): _root(same[0]) for same in map(str.split, _SAME_MEANING) for w in same}
