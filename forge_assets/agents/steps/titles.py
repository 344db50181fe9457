"""What a session is called: the best account that its log gives of what it did."""

import re
from collections import Counter
from posixpath import basename

from forge_assets.agents.records import NOT_SHARED, CallRecord, PromptRecord, SessionRecord
from forge_assets.text.clauses import clauses, says_something

_COMMAND = r"/[\w:-]+(?:\s|$)"
_ENOUGH_WORDS = 4


def is_command(prompt: PromptRecord) -> bool:
    """Some agents log `/clear` as if it were any other prompt."""
    return prompt.kind == "slash" or bool(re.match(_COMMAND, prompt.text))


def _corrects(text: str) -> bool:
    return any(clause.tone == "corrects" for clause in clauses(text)[:1])


def title_of(session: SessionRecord, asked: list[PromptRecord], calls: list[CallRecord]) -> str:
    """Its own title, its first real request, or its first commit. Empty if it has none."""
    texts = [(p.text[:1000], is_command(p)) for p in asked if p.text != NOT_SHARED]
    # What follows a command's name is the request, if it is a sentence and no mere setting.
    said = [re.sub(_COMMAND, "", text, count=1) if is_slash else text for text, is_slash in texts]
    requests = (text for n, text in enumerate(said) if not (n and _corrects(text)))
    long = (text for text in requests if len(text.split()) >= _ENOUGH_WORDS)
    subjects = (commit.subject for call in calls for commit in call.commits)
    typed = [text for text, is_slash in texts if not is_slash]
    edited = Counter(use.path for call in calls for use in call.files if use.op != "read")
    candidates = (
        *([] if re.match(_COMMAND, session.title or "") else [session.title or ""]),
        next((text for text in long if says_something(" ".join(text.split()[:20]))), ""),
        *(text for text in typed[:1] if " " in text and says_something(text)),
        next(subjects, "") if texts else "",
        *(f"Edits to {basename(path)}" for path, _ in edited.most_common(1) if texts),
        *typed[:1],
    )
    return next(filter(None, candidates), "")
