"""Stores each thing that people asked for or corrected, in their own words."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

import msgspec

from forge_assets.agents.tables import Prompt
from forge_assets.detectors.changes import inside
from forge_assets.detectors.evidence import subject
from forge_assets.detectors.inputs import Call, Work
from forge_assets.detectors.tables import Chance, Occurrence, first_and_last, occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.text import one_line
from forge_assets.store.files import digest_of
from forge_assets.text.clauses import Tone, clauses, is_pasted_routine
from forge_assets.text.shell import without_cd
from forge_assets.text.templates import template_of

CORRECTION, REQUEST = "repeated-correction", "repeated-request"
TALK = "prompts:"


class Saying(msgspec.Struct, omit_defaults=True, gc=False):
    """The details of a clause's occurrence. Its cause is the clause's gist."""

    tone: Tone
    text: str
    place: int = 0
    """Among the clauses of its prompt."""
    after: str = ""
    """What the agent had just done."""


def find(work: Work) -> Rows:
    typed = [prompt for prompt in work.prompts if prompt.kind != "slash" and prompt.occurred_at]
    yield from first_and_last(Chance(TALK, *_event(prompt)) for prompt in typed)
    # With no reason given, the next prompt is the reason. A "no" to a question is only an answer.
    silent = ((r, call) for call in work.calls for r in call.refusals if not r.reason)
    refused = {r.next_prompt_id: call for r, call in silent if not call.row.is_question}
    acted = {call.row.prompt_id: call for call in work.calls if _acts(call)}
    just_done = {later.id: acted.get(earlier.id) for earlier, later in pairwise(work.prompts)}
    for prompt in typed:
        last = refused.get(prompt.id) or just_done.get(prompt.id)
        objects = prompt.follows_interruption or prompt.id in refused
        yield from _sayings(work, prompt.text, _event(prompt), last, objects=objects)
    for call in work.calls:
        for refusal in call.refusals:
            objects = not call.row.is_question
            yield from _sayings(work, refusal.reason or "", call.event, call, objects=objects)


def _sayings(
    work: Work, text: str, event: tuple[str, str, datetime], last: Call | None, *, objects: bool
) -> Iterator[Occurrence]:
    if is_pasted_routine(text):
        gist = f"pasted {digest_of([template_of(line) for line in text.splitlines()])}"
        said = Saying("pastes", one_line(text, 100))
        yield occurrence(f"{REQUEST}:{subject(gist)}", gist, event, said, work=[TALK])
    for place, clause in enumerate(clauses(text, objects=objects)):
        is_correction = clause.tone in ("corrects", "objects")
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
