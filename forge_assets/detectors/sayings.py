"""Stores each thing that people asked for or corrected, in their own words."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import msgspec

from forge_assets.agents.tables import Prompt
from forge_assets.detectors.changes import inside
from forge_assets.detectors.evidence import subject
from forge_assets.detectors.inputs import Call, Work
from forge_assets.detectors.survey import TALK, Hit
from forge_assets.detectors.tables import Chance, Occurrence, first_and_last, occurrence
from forge_assets.engine.step import Rows
from forge_assets.knowledge.words import stems
from forge_assets.model.text import one_line
from forge_assets.store.files import digest_of
from forge_assets.text.clauses import Tone, clauses, may_be_routine
from forge_assets.text.shell import without_cd

CORRECTION, REQUEST = "repeated-correction", "repeated-request"
_FEW_WORDS = 4
PUSHBACK: tuple[Tone, ...] = ("corrects", "objects", "complains")
VARYING = r"https?://\S+|(?<![\w#-])[\w#-]*\d(?:[\w-]|\.\d)*"
"""What may differ from one use of a routine to the next: a ticket, a version, an address."""


class Saying(msgspec.Struct, omit_defaults=True, gc=False):
    """The details of a clause's occurrence. Its cause is the clause's gist."""

    tone: Tone
    text: str
    place: int = 0
    """Among the clauses of its prompt."""
    after: str = ""
    """What the agent had just done."""


class Spoken(NamedTuple):
    hit: Hit
    saying: Saying


def with_tone(spoken: list[Spoken], *tones: Tone) -> list[Spoken]:
    return [each for each in spoken if each.saying.tone in tones]


@lru_cache(maxsize=10_000)
def words_of(text: str) -> list[str]:
    return stems(text.replace("-", ""), exact=True)


def find(work: Work) -> Rows:
    typed = [prompt for prompt in work.prompts if prompt.kind != "slash" and prompt.occurred_at]
    yield from first_and_last(Chance(TALK, *_event(prompt)) for prompt in typed)
    # With no reason given, the next prompt is the reason. A "no" to a question is only an answer.
    silent = ((r, call) for call in work.calls for r in call.refusals if not r.reason)
    refused = {r.next_prompt_id: call for r, call in silent if not call.row.is_question}
    acted = {call.row.prompt_id: call for call in work.calls if _acts(call)}
    just_done = {later.id: acted.get(earlier.id) for earlier, later in pairwise(work.prompts)}
    # A few words that are all of a session are its task, which a command would make no shorter.
    is_terse = len(typed) == 1 and len(typed[0].text.split()) <= _FEW_WORDS
    for prompt in typed:
        if is_terse and [clause.tone for clause in clauses(prompt.text)] == ["asks"]:
            continue
        last = refused.get(prompt.id) or just_done.get(prompt.id)
        objects = prompt.follows_interruption or prompt.id in refused
        yield from _sayings(work, prompt.text, _event(prompt), last, objects=objects)
        if may_be_routine(prompt.text, is_first=prompt is work.prompts[0]):
            gist = f"pasted {digest_of(re.sub(VARYING, '', prompt.text).split())}"
            said = Saying("pastes", one_line(prompt.text, 100))
            yield occurrence(f"{REQUEST}:{subject(gist)}", gist, _event(prompt), said, work=[TALK])
    for call in work.calls:
        for refusal in call.refusals:
            objects = not call.row.is_question
            yield from _sayings(work, refusal.reason or "", call.event, call, objects=objects)


def _sayings(
    work: Work, text: str, event: tuple[str, str, datetime], last: Call | None, *, objects: bool
) -> Iterator[Occurrence]:
    for place, clause in enumerate(clauses(text, objects=objects)):
        is_correction = clause.tone in PUSHBACK
        if clause.tone == "complains" and not last:  # there is nothing yet to complain of
            continue
        after = _shown(last, work.session.cwd) if last and is_correction else ""
        key = f"{CORRECTION if is_correction else REQUEST}:{subject(clause.gist)}"
        said = Saying(clause.tone, clause.text, place, after)
        yield occurrence(key, clause.gist, event, said, work=[TALK])


def _event(prompt: Prompt) -> tuple[str, str, datetime]:
    assert prompt.occurred_at
    return prompt.session_id, prompt.id, prompt.occurred_at


def _acts(call: Call) -> bool:
    return call.row.is_shell or any(op.op != "read" for op in call.ops)


def _shown(call: Call, root: str | None) -> str:
    return one_line(
        inside(without_cd(call.row.input) if call.row.is_shell else call.row.title, root), 80
    )
