"""One routine that people keep typing or pasting, which a command or a skill could hold."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from forge_assets.agents.formats import FORMAT_OF
from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, followed, weighed
from forge_assets.detectors.evidence import median
from forge_assets.detectors.sayings import REQUEST, TALK
from forge_assets.detectors.survey import Survey
from forge_assets.detectors.themes import Theme, themes
from forge_assets.knowledge.words import stems
from forge_assets.model.results import Finding, Values
from forge_assets.model.text import one_line, plural, slug
from forge_assets.text.clauses import Tone, as_sentence, head_of

_COMMANDS = r"""
SELECT regexp_extract(path, '([^/.]+)(/SKILL|\.prompt)?\.\w+$', 1) AS name, path FROM guides
WHERE regexp_matches(path, '/(commands?|prompts)/|/SKILL\.md$')
UNION ALL
SELECT regexp_extract(text, '^/(\S+)', 1), NULL FROM prompts WHERE kind = 'slash'
GROUP BY ALL HAVING count(DISTINCT session_id) > 1
ORDER BY path NULLS LAST, name
"""
_PASTED = "SELECT text FROM prompts WHERE id = $id"
_VERBS: dict[Tone, str] = {"pastes": "pasted", "tells": "said"}
_WEIGHT = 0.4


@detector(REQUEST)
def detect(survey: Survey) -> Iterator[Finding]:
    found = [theme for theme in themes(survey)[REQUEST] if _is_routine(theme)]
    least = survey.limits.request_min_share * len({*survey.tried([TALK])}) if found else 0
    routines: list[list[Theme]] = []
    for theme in sorted(found, key=lambda theme: -len(theme.reach.node_ids)):
        # Things that are mostly asked for in one breath are the steps of one routine.
        turns = theme.reach.events
        same = (r for r in routines if _go_together(turns, r[0].reach.events))
        if steps := next(same, None):
            steps.append(theme)
        elif len(theme.reach.node_ids) >= least:
            routines.append([theme])
    findings = [_finding(survey, steps) for steps in routines]
    shown = [finding for finding in findings if not finding.is_among(survey.hidden)]
    return (f for f in findings if f not in shown[survey.limits.request_max_findings :])


def _go_together(rarer: set[str], commoner: set[str]) -> bool:
    return 2 * len(rarer & commoner) >= len(rarer) and 3 * len(rarer) >= len(commoner)


def _is_routine(theme: Theme) -> bool:
    """One task's own words come in a burst, and are seldom the same twice."""
    days = {hit.at.date() for hit in theme.reach.hits}
    verbatim = sum(each.hit.cause == theme.gist for each in theme.said) / len(theme.said)
    if " " not in theme.gist:  # a verb such as "build" starts many different requests
        return verbatim > 0.35
    return len(days) > 1 or verbatim > 0.5


def _finding(survey: Survey, steps: list[Theme]) -> Finding:
    steps = sorted(steps, key=lambda step: median(each.saying.place for each in step.said))
    whole = Theme(survey, steps[0].gist, [each for step in steps for each in step.every])
    reach, ids, asked = whole.reach, whole.ids(REQUEST), [_wording(step) for step in steps]
    verb = _VERBS.get(_tone(whole), "asked for")
    others = Counter(one_line(each.saying.text, 80).lower() for each in whole.every)
    also = [f'"{text}"' for text, _ in others.most_common(5) if text not in map(str.lower, asked)]
    command = _existing(survey, asked)
    file = None if command else _command_file(survey, whole, asked)
    finding = reach.finding(
        f'People {verb} "{one_line(", then ".join(asked), 140)}" {reach.in_sessions}',
        id=ids[0],
        member_ids=ids,
        public_title=f"People typed the same routine {reach.in_sessions}",
        detail=plural(len(reach.hits), "time")
        + (f", also as {'; '.join(also[:4])}." if also else "."),
        evidence={"steps": asked, "command": command and command["name"]},
        suggested_action=_action(command, file),
        suggested_file=file,
        nodes=[hit.event_id for hit in reach.hits[-100:] if hit.event_id.startswith("Prompt:")],
    )
    return followed(reach, weighed(reach, finding, _WEIGHT, retried=False), Clues())


def _tone(theme: Theme) -> Tone:
    return Counter(each.saying.tone for each in theme.said).most_common(1)[0][0]


def _wording(step: Theme) -> str:
    """What most of them share: a whole clause if it repeats, or else its start."""
    is_whole = sum(each.saying.text == step.plainest for each in step.every) > 1
    return step.plainest if is_whole else head_of(step.plainest, _tone(step))


def _existing(survey: Survey, asked: list[str]) -> Values | None:
    """A command whose name says no more than the routine, and most of it."""
    wanted = {word for text in asked for word in stems(text, exact=True)}
    for row in survey.graph.keep(_COMMANDS, lambda: survey.graph.rows(_COMMANDS)):
        named = {*stems(row["name"].rpartition(":")[2], exact=True)}
        is_same = named <= wanted and {*row["name"].lower().split("-")} & {
            *" ".join(asked).lower().split()
        }
        if is_same and 2 * len(named) >= len(wanted):
            return row
    return None


def _command_file(survey: Survey, theme: Theme, asked: list[str]) -> Values:
    agents = Counter(survey.sessions[key].agent for key in theme.reach.node_ids)
    path, layout = FORMAT_OF[agents.most_common(1)[0][0]].command_file
    words = [word for word in slug(" ".join(asked)).split("-") if stems(word)]
    name, steps = "-".join(list(dict.fromkeys(words))[:3]) or "routine", [*map(as_sentence, asked)]
    body = "\n".join(f"{n}. {step}" for n, step in enumerate(steps, 1)) if steps[1:] else steps[0]
    if _tone(theme) == "pastes":
        [row] = survey.graph.rows(_PASTED, id=theme.said[-1].hit.event_id) or [{"text": body}]
        body = row["text"]
    elif _tone(theme) == "tells":
        body = f"{body} Look into it, and deal with it."
    summary = json.dumps(one_line(" ".join(steps), 120), ensure_ascii=False)
    quoted = json.dumps(body, ensure_ascii=False)
    text = layout.format(name=name, summary=summary, body=re.sub(r"\s+$", "", body), quoted=quoted)
    return {"path": path.format(name=name), "name": name, "text": text}


def _action(command: Values | None, file: Values | None) -> str:
    if command:
        where = f", in {command['path']}" if command["path"] else ""
        return f"There is already a command for this: `/{command['name']}`{where}."
    assert file
    return f"Save it as {file['path']}, so that `{file['name']}` is all that anyone has to type."
