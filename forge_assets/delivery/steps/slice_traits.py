"""Values that no log holds: a slice's complexity and domain."""

import re
from collections.abc import Callable

from forge_assets.delivery.sources.plans import PlannedSlice
from forge_assets.text.patterns import lazy


def _any_word(words: list[str]) -> re.Pattern[str]:
    """For text in lower case, which is far quicker than ignoring case."""
    return lazy(rf"(?<!\w)(?:{'|'.join(map(re.escape, words)).lower()})(?!\w)")


_SECURITY = _any_word(
    "auth token rbac encryption secret cors jwt oauth password credential permission role".split()
)
_DATABASE = _any_word(
    "migration,schema,alter,create table,drop,seed,index,foreign key,constraint,ef core,dbcontext,"
    "repository".split(",")
)


def complexity(planned: PlannedSlice) -> int:
    """Plan Forge's score from 1 to 10, for a slice whose events no longer say."""
    text = "\n".join([planned.title, *planned.tasks, *planned.gate]).lower()
    signals = (
        (len(planned.scope) + len(planned.context_files), 3, 0.20),
        (len(planned.depends_on), 3, 0.20),
        (len(_SECURITY.findall(text)), 2, 0.15),
        (len(_DATABASE.findall(text)), 2, 0.15),
        (len(planned.gate), 3, 0.10),
        (len(planned.tasks), 6, 0.10),
    )
    ratio = sum(min(count / full, 1) * weight for count, full, weight in signals)
    return int(1 + 9 * ratio + 0.5)


def domain_rule(domains: dict[str, list[str]]) -> Callable[[str], str | None]:
    """Classify a title by whole words. The first domain that matches wins."""
    patterns = [(name.lower(), _any_word(words)) for name, words in domains.items() if words]
    return lambda title: next(
        (name for name, words in patterns if words.search(title.lower())), None
    )
