"""Groups what people said by its meaning, across sessions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from forge_assets.detectors.meaning import Near, neighbours
from forge_assets.detectors.sayings import CORRECTION, REQUEST, Saying, Spoken, with_tone, words_of
from forge_assets.detectors.subjects import by_subject, likest_rule
from forge_assets.detectors.survey import Hit, Reach, Survey
from forge_assets.text.clauses import is_negative
from forge_assets.text.phrases import COMMAND
from forge_assets.text.spelling import respelt

MOST_GISTS = 5000
"""Only the latest so many different clauses are compared."""
_SAME_ANYWAY, _CLOSE = 0.8, 0.68
_Likeness = Callable[[str, str, float], bool]


class Theme:
    """One thing that was said in several sessions. `said` has one for each turn of the window."""

    def __init__(self, survey: Survey, gist: str, ever: list[Spoken]) -> None:
        self.gist, self.every = gist, sorted(ever, key=lambda each: each.hit.at)
        by_turn = {each.hit.event_id: each for each in reversed(self.every)}
        self.reach = Reach(survey, [each.hit for each in by_turn.values()], survey.window.start)
        self.said = [by_turn[hit.event_id] for hit in self.reach.hits]

    @property
    def plainest(self) -> str:
        """The commonest spelling of the wording that is nearest to the most others."""
        texts = Counter(each.saying.text for each in self.every if each.hit.cause == self.gist)
        return min(texts, key=lambda text: (-texts[text], len(text), text))

    def ids(self, detector: str) -> list[str]:
        """Its own is from the first time that it was said."""
        keys = (each.hit.finding for each in self.every)
        first = f"{detector}:{self.every[0].hit.finding.partition(':')[2]}"
        return list(dict.fromkeys([first, *keys]))


def themes(survey: Survey) -> dict[str, list[Theme]]:
    """By detector, the most widespread first."""
    return survey.once(themes, lambda: _themes(survey))


def _themes(survey: Survey) -> dict[str, list[Theme]]:
    hits = sorted([*survey.hits(CORRECTION), *survey.hits(REQUEST)], key=lambda hit: hit.at)
    window, least_asked = survey.window, survey.limits.request_min_sessions
    least = min(survey.limits.correction_min_sessions, least_asked)
    if len({hit.node_id for hit in hits if window.start <= hit.at <= window.end}) < least:
        return {CORRECTION: [], REQUEST: []}
    spoken, near, why = survey.graph.keep(Spoken, lambda: _heard(survey, hits))
    survey.notes += [f"What people said is not grouped by meaning. {why}"] if why else []
    left = [each for each in spoken if each.hit.at <= window.end]
    pastes = with_tone(left, "pastes")
    pasted = [*_grouped(survey, pastes, near, _is_same_request, least_asked)]
    # The sentences of a pasted text are its steps, whatever they say.
    whole = {each.hit.event_id for theme in pasted for each in theme.every}
    left = [each for each in left if each.hit.event_id not in whole]
    corrections = _corrections(survey, left, near)
    taken = {id(each) for theme in corrections for each in theme.every}
    left = [each for each in with_tone(left, "asks", "tells", "objects") if id(each) not in taken]
    requests = _grouped(survey, left, near, _is_same_request, least_asked)
    return {CORRECTION: _apart(corrections), REQUEST: [*pasted, *requests]}


def _corrections(survey: Survey, spoken: list[Spoken], near: Near) -> list[Theme]:
    least = survey.limits.correction_min_sessions
    asked = Counter(each.hit.cause for each in with_tone(spoken, "asks"))
    alike = _grouped(survey, with_tone(spoken, "corrects", "objects"), near, _is_like, least)
    found = [theme for theme in alike if _corrects(theme, near, asked)]
    for said in by_subject(spoken, least, survey.graph.cache):
        turns = {each.hit.event_id for each in said}
        same = next((t for t in found if 3 * len(t.reach.events & turns) >= len(t.said)), None)
        if same:
            found[found.index(same)] = Theme(
                survey, same.gist, [*same.every, *(each for each in said if each not in same.every)]
            )
        elif len((theme := Theme(survey, likest_rule(said), said)).reach.node_ids) >= least:
            found.append(theme)
    return found


def _apart(corrections: list[Theme]) -> list[Theme]:
    """A second sentence of the same turns is no second correction."""
    kept, met = [], set[str]()
    for theme in sorted(corrections, key=lambda t: -len(with_tone(t.said, "corrects"))):
        kept += [theme] if 2 * len(theme.reach.events & met) <= len(theme.said) else []
        met |= theme.reach.events
    return kept


def _heard(survey: Survey, hits: list[Hit]) -> tuple[list[Spoken], Near, str | None]:
    """Each hit's cause becomes its gist as most people spell it."""
    gists = list(dict.fromkeys(hit.cause for hit in reversed(hits)))[:MOST_GISTS]
    spelt = dict(zip(gists, respelt(gists), strict=True))
    known = (hit for hit in hits if hit.cause in spelt)
    spoken = [Spoken(replace(hit, cause=spelt[hit.cause]), hit.read(Saying)) for hit in known]
    compared = with_tone(spoken, "asks", "tells", "corrects", "objects")
    texts = [*dict.fromkeys(each.hit.cause for each in reversed(compared))]
    near, why = neighbours(texts, survey.graph.cache, "sayings")
    return spoken, {gist: {gist: 1.0} for gist in spelt.values()} | near, why


def _corrects(theme: Theme, near: Near, asked: Counter[str]) -> bool:
    """People also stop an agent to ask for what they would have asked for anyway."""
    worded = sum(each.saying.tone == "corrects" for each in theme.said)
    unprovoked = sum(
        asked[gist] for gist, likeness in near[theme.gist].items() if likeness >= _CLOSE
    )
    return 2 * worded >= len(theme.said) or 2 * unprovoked < len(theme.said)


def _grouped(
    survey: Survey, spoken: list[Spoken], near: Near, is_like: _Likeness, least: int
) -> Iterator[Theme]:
    """The wording that gathers the most sessions takes its like, and then the next does."""
    by_gist, sessions = defaultdict[str, list[Spoken]](list), defaultdict[str, set[str]](set)
    for each in spoken:
        by_gist[each.hit.cause].append(each)
        if each.hit.at >= survey.window.start:
            sessions[each.hit.cause].add(each.hit.node_id)

    def reached(gists: Iterable[str]) -> int:
        return len(set[str]().union(*(sessions[gist] for gist in gists if gist in by_gist)))

    centres = [gist for gist in by_gist if sessions[gist] and reached(near[gist]) >= least]
    like = {g: [o for o in near[g] if o in by_gist and is_like(g, o, near[g][o])] for g in centres}
    # A wording that many typed is a better centre than one that lies between two groups.
    centres.sort(key=lambda g: (-reached(like[g]) - 2 * len(sessions[g]), len(g), g))
    for gist in centres:
        if gist in by_gist and reached(like[gist]) >= least:
            yield Theme(survey, gist, [each for g in like[gist] for each in by_gist.pop(g, ())])


def _is_like(gist: str, other: str, likeness: float) -> bool:
    """The model also finds texts alike for a shared subject, so words must bear it out."""
    if likeness >= _SAME_ANYWAY:
        return True
    ours, theirs = words_of(gist), words_of(other)
    shared = len({*ours} & {*theirs})
    if not shared or likeness >= _CLOSE or (is_negative(gist) and is_negative(other)):
        return shared > 0
    # A lone word is a verb, and the other must begin with it too.
    return theirs[:1] == ours if len(ours) == 1 else shared > 1 and 2 * shared >= len(ours)


def _is_same_request(gist: str, other: str, likeness: float) -> bool:
    """One shared word does not make a request of a remark, such as "that was just a test"."""
    if likeness >= _SAME_ANYWAY:
        return True
    is_order = bool(COMMAND.match(other)) or len({*words_of(gist)} & {*words_of(other)}) > 1
    return is_order and is_negative(gist) == is_negative(other) and _is_like(gist, other, likeness)
