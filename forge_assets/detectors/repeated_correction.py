"""One thing that people keep telling agents to stop, or to do otherwise."""

from collections.abc import Iterator

from forge_assets.detectors import sayings
from forge_assets.detectors.adoption import Rule, rules_in_force
from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.meaning import neighbours
from forge_assets.detectors.sayings import CORRECTION
from forge_assets.detectors.survey import Survey
from forge_assets.detectors.themes import Theme, themes
from forge_assets.knowledge.words import stems
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural
from forge_assets.text.clauses import as_rule, is_negative

_SAME_RULE, _MOST_QUOTES, _WORDINGS_COMPARED = 0.6, 20, 6


@detector(CORRECTION, in_session=sayings.find)
def detect(survey: Survey) -> Iterator[Finding]:
    found = themes(survey)[CORRECTION]
    rules = _rules_behind(survey, found) if found else {}
    return (_finding(theme, rules.get(theme)) for theme in found)


def _rules_behind(survey: Survey, found: list[Theme]) -> dict[Theme, Rule]:
    """The instruction that already says each, where there is one."""
    graph = survey.graph
    rules = rules_in_force(graph)
    ruled = {rule: {*stems(rule.body)} for rule in rules}
    pairs = []
    for theme in found:
        others = (each.saying.text.lower() for each in theme.every if each.saying.after)
        for said in [*dict.fromkeys([theme.gist, *others])][:_WORDINGS_COMPARED]:
            words = {*stems(said)}
            pairs += [
                (theme, said, rule, words <= ruled[rule] and len(words) > 2)
                for rule in rules
                if 2 * len(words & ruled[rule]) >= len(words) > 0
                if is_negative(rule.body) or not is_negative(said)
            ]
    texts = [text for _, said, rule, _ in pairs for text in (said, rule.body.lower())]
    near = neighbours(list(dict.fromkeys(texts)), graph.cache, "rules")[0] if pairs else {}
    fits = [
        (max(near[said].get(rule.body.lower(), 0), _SAME_RULE * is_quoted), theme, rule)
        for theme, said, rule, is_quoted in reversed(pairs)
    ]
    fits.sort(key=lambda fit: fit[0])
    return {theme: rule for likeness, theme, rule in fits if likeness >= _SAME_RULE}


def _finding(theme: Theme, rule: Rule | None) -> Finding:
    reach, said, names = theme.reach, one_line(theme.plainest, 140), theme.reach.survey.sessions
    quotes = [
        {
            "turn": hit.event_id,
            "session": names[hit.node_id].name,
            "at": hit.at,
            "said": saying.text,
            "after": saying.after or None,
        }
        for hit, saying in theme.said[-_MOST_QUOTES:]
    ]
    told = [
        f'"{one_line(saying.text, 100)}"' + (f", after `{saying.after}`" if saying.after else "")
        for _, saying in reversed(theme.said[-3:])
    ]
    ids = theme.ids(CORRECTION)
    finding = reach.finding(
        f'People told agents "{said}" {reach.in_sessions}',
        id=ids[0],
        member_ids=ids,
        public_title=f"People made the same correction {reach.in_sessions}",
        detail=f"{plural(len(reach.hits), 'time')}, lately: {'; '.join(told)}.",
        evidence={"quotes": quotes},
        suggested_action="Put it in the instructions, so that nobody has to say it again.",
        suggested_rule=as_rule(
            each.saying.text
            for each in sorted(theme.every, key=lambda e: e.saying.text != theme.plainest)
        ),
        nodes=[hit.event_id for hit in reach.hits[-100:] if hit.event_id.startswith("Prompt:")],
    )
    if rule:
        finding.evidence |= {"file": rule.source, "line": rule.line}
        finding.detail += f' {rule.source}:{rule.line} says "{one_line(rule.body, 160)}".'
    return followed(reach, weighed(reach, finding, 1.5, retried=False), Clues(rule=rule))
