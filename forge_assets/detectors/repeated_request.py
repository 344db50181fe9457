"""One routine that people keep typing or pasting, which a command or a skill could hold."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from forge_assets.agents.formats import FORMAT_OF
from forge_assets.detectors.base import detector
from forge_assets.detectors.course import USUAL_HARM, Clues, followed, weighed
from forge_assets.detectors.evidence import median
from forge_assets.detectors.sayings import REQUEST, VARYING
from forge_assets.detectors.survey import TALK, Survey
from forge_assets.detectors.themes import Theme, themes
from forge_assets.knowledge.words import stems
from forge_assets.model.results import Finding, Values
from forge_assets.model.text import one_line, plural, slug
from forge_assets.text.clauses import Tone, as_sentence, clauses, head_of, without_lead

_COMMANDS = r"""
SELECT regexp_extract(path, '([^/.]+)(/SKILL|\.prompt)?\.\w+$', 1) AS name, path, description
FROM guides
WHERE regexp_matches(path, '/(commands?|prompts)/|/SKILL\.md$')
UNION ALL
SELECT regexp_extract(text, '^/(\S+)', 1), NULL, NULL FROM prompts WHERE kind = 'slash'
GROUP BY ALL HAVING count(DISTINCT session_id) > 1
ORDER BY path NULLS LAST, name
"""
_TEXTS = "SELECT id, text FROM prompts WHERE id IN (SELECT unnest(string_split($ids, ' ')))"
_VERBS: dict[Tone, str] = {"pastes": "pasted", "tells": "said"}
_WEIGHT, _LATEST, _SHORT = 0.4, 12, 120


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
    # The suppressed are reported too, so that they can be counted, but take up no place.
    hidden = [steps for steps in routines if any(_is_hidden(survey, step) for step in steps)]
    kept = [steps for steps in routines if steps not in hidden]
    kept = [*kept[: survey.limits.request_max_findings], *hidden]
    ids = " ".join(e.hit.event_id for steps in kept for s in steps for e in s.said[-_LATEST:])
    typed = {r["id"]: r["text"].strip() for r in survey.graph.rows(_TEXTS, ids=ids)} if ids else {}
    return (_finding(survey, steps, typed) for steps in kept)


def _is_hidden(survey: Survey, theme: Theme) -> bool:
    return bool(survey.hidden) and any(key in survey.hidden for key in theme.ids(REQUEST))


def _go_together(rarer: set[str], commoner: set[str]) -> bool:
    return 2 * len(rarer & commoner) >= len(rarer) and 3 * len(rarer) >= len(commoner)


def _is_routine(theme: Theme) -> bool:
    """One task's own words come in a burst, and are seldom the same twice."""
    days = {hit.at.date() for hit in theme.reach.hits}
    verbatim = sum(each.hit.cause == theme.gist for each in theme.said) / len(theme.said)
    if " " not in theme.gist:  # a verb such as "build" starts many different requests
        return verbatim > 0.35
    return len(days) > 1 or verbatim > 0.5


def _finding(survey: Survey, steps: list[Theme], typed: dict[str, str]) -> Finding:
    steps = sorted(steps, key=lambda step: median(each.saying.place for each in step.said))
    whole = Theme(survey, steps[0].gist, [each for step in steps for each in step.every])
    reach, ids, asked = whole.reach, whole.ids(REQUEST), [_wording(step) for step in steps]
    verb = _VERBS.get(_tone(whole), "asked for")
    others = Counter(one_line(each.saying.text, 80).lower() for each in whole.every)
    also = [f'"{text}"' for text, _ in others.most_common(5) if text not in map(str.lower, asked)]
    command = _existing(survey, whole, asked)
    latest = [each.hit.event_id for each in reversed(whole.said[-_LATEST:])]
    texts = _wordings(whole, asked, [typed[key] for key in latest if key in typed])
    file = None if command else _command_file(survey, whole, asked, texts)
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
    finding.first_seen = reach.ever[0].at
    # Nothing went wrong, so no number of sessions makes it severe.
    finding.harm = min(weighed(reach, finding, _WEIGHT, retried=False).harm, USUAL_HARM["high"] - 1)
    # A routine comes when the work calls for it, so a lull only counts once there is a command.
    return followed(reach, finding, Clues()) if command else finding


def _tone(theme: Theme) -> Tone:
    return Counter(each.saying.tone for each in theme.said).most_common(1)[0][0]


def _wording(step: Theme) -> str:
    """What most of them share: a whole clause if it repeats, or else its start."""
    is_whole = sum(each.saying.text == step.plainest for each in step.every) > 1
    return (
        step.plainest
        if is_whole or _tone(step) == "pastes"
        else head_of(step.plainest, _tone(step))
    )


def _existing(survey: Survey, theme: Theme, asked: list[str]) -> Values | None:
    """A command whose name most of the turns say, or whose description says the routine."""
    wanted = {word for text in asked for word in stems(text, exact=True)}
    turns = defaultdict[str, set[str]](set)
    for hit, saying in theme.every:
        turns[hit.event_id].update(stems(saying.text, exact=True))
    for row in survey.graph.keep(_COMMANDS, lambda: survey.graph.rows(_COMMANDS)):
        named = {*stems(row["name"].rpartition(":")[2], exact=True)}
        about = named.union(stems(row["description"] or "", exact=True))
        is_named = named and 2 * sum(named <= words for words in turns.values()) > len(turns)
        shared = len(about & wanted)
        if (is_named and 3 * shared >= len(wanted)) or 3 * shared >= 2 * len(about | wanted):
            return row
    return None


def _command_file(survey: Survey, theme: Theme, asked: list[str], texts: list[str]) -> Values:
    agents = Counter(survey.sessions[key].agent for key in theme.reach.node_ids)
    path, layout, argument = FORMAT_OF[agents.most_common(1)[0][0]].command_file
    words = slug(re.sub(VARYING, "", " ".join(asked))).split("-")
    name = "-".join([*dict.fromkeys(filter(stems, words))][:3]) or "routine"
    body, *others = texts
    # What differs from one use to the next is the command's argument.
    body = re.sub(VARYING, lambda v: v[0] if all(v[0] in o for o in others) else argument, body)
    summary = json.dumps(one_line(re.split(r"(?<=\.)\s|\n", body)[0], 120), ensure_ascii=False)
    quoted = json.dumps(body, ensure_ascii=False)
    text = layout.format(name=name, summary=summary, body=body, quoted=quoted)
    return {"path": path.format(name=name), "name": name, "text": text}


def _wordings(theme: Theme, asked: list[str], texts: list[str]) -> list[str]:
    """Its latest prompts, after the one that says it best. Only people's own words are used."""
    if _tone(theme) == "pastes":
        return texts
    said = Counter(word for text in texts for word in {*stems(text[:_SHORT])})
    usual = {word for word, count in said.items() if 2 * count >= len(texts)}
    steps = as_sentence(", then ".join(asked))
    # A whole prompt reads better, if it asks for all the steps and for nothing of its own.
    whole = (as_sentence(without_lead(text)) for text in texts if len(text) <= _SHORT)
    fitting = [text for text in whole if {*stems(steps)} < {*stems(text)} <= usual]
    fitting = [text for text in fitting if len(clauses(text)) <= len(asked)]
    return [max(fitting, key=len, default=steps), *texts]


def _action(command: Values | None, file: Values | None) -> str:
    if command:
        where = f", in {command['path']}" if command["path"] else ""
        return f"There is already a command for this: `/{command['name']}`{where}."
    assert file
    return f"Save it as {file['path']}, so that it is done the same way each time."
