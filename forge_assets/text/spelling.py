"""Mends slips of the keyboard, with no dictionary but the other texts."""

import re
from collections import Counter
from difflib import SequenceMatcher

_WORD = r"[a-z]{5,30}"


def respelt(texts: list[str]) -> list[str]:
    """A word that only one text has gives way to a commoner one with the same consonants.

    >>> respelt(["no coments", "no comments", "fewer comments", "sitll", "still", "is it still"])
    ['no comments', 'no comments', 'fewer comments', 'still', 'still', 'is it still']
    """
    counts = Counter(word for text in texts for word in {*re.findall(_WORD, text)})
    usual = {_consonants(word): word for word in sorted(counts, key=lambda w: (counts[w], w))}
    slips = {
        word: right
        for word, count in counts.items()
        if count == 1 and counts[right := usual[_consonants(word)]] > 1
        if SequenceMatcher(None, word, right).ratio() >= 0.8
    }
    return [re.sub(_WORD, lambda word: slips.get(word[0], word[0]), text) for text in texts]


def _consonants(word: str) -> tuple[str, frozenset[str]]:
    return word[0], frozenset(word).difference("aeiou")
