"""Well-known technologies, from `resources/technologies.txt`."""

from functools import cache

from forge_assets.model.bundled import bundled
from forge_assets.text.patterns import lazy

_WORD = lazy(r"[A-Za-z][\w#+]*(?:[.-]\w+)*")
# These are also ordinary words, so they count only as they are spelt and inside a sentence.
_ORDINARY = frozenset(
    "go rest rust swift react express spring chef puppet parcel stripe yarn bun poetry drizzle "
    "devise oracle apache temporal ember flask rails envoy nomad jest sentry mit".split()
)


@cache
def technologies() -> dict[str, str]:
    """The usual spelling of each name and alias, by that in lower case."""
    known: dict[str, str] = {}
    for line in (bundled("resources") / "technologies.txt").read_text("utf-8").splitlines():
        for member in [] if line.startswith("#") else line.partition(": ")[2].split(", "):
            names = member.split("=")
            known |= {name.lower(): names[0] for name in names}
    return known


@cache
def _first_words() -> frozenset[str]:
    return frozenset(name.split()[0] for name in technologies())


def technologies_in(text: str) -> list[str]:
    known, words, found = technologies(), _WORD.findall(text), []
    starts = _first_words()
    for index, word in enumerate(words):
        lower = word.lower()
        if lower not in starts:
            continue
        if lower in _ORDINARY and (word.islower() or (index == 0 and not word.isupper())):
            continue
        pair = f"{lower} {words[index + 1].lower()}" if index + 1 < len(words) else ""
        if technology := known.get(pair) or known.get(lower):
            found.append(technology)
    return list(dict.fromkeys(found))
