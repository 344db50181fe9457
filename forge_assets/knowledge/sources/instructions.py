"""Draws the rules out of an instruction file. The rest of it becomes notes, which bind no one."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby

from msgspec.structs import replace

from forge_assets.knowledge.mentioned import is_adverse, is_retired, mentions_in, shell_commands
from forge_assets.knowledge.sources.instruction_files import CONSTITUTION, folder_in
from forge_assets.knowledge.sources.rows import TEXT_LIMIT, Mention, Passage
from forge_assets.knowledge.sources.wording import (
    instructs,
    is_negative,
    is_vague,
    may_negate,
    section_kind,
)
from forge_assets.knowledge.tables import SubjectKind
from forge_assets.text.known_secrets import secrets_of
from forge_assets.text.markdown import Block, outline
from forge_assets.text.masking import preview

_BOILERPLATE = re.compile(
    r"\[[A-Z][A-Z\d]*_[A-Z\d_]+\]|^Version: .*Ratified|^@\S+$|^\w+Apply:|^globs:"
)
_TASK = re.compile(r"\[[ xX]\] ")
_EXCEPTION = re.compile(r"(?i)\W*exceptions?:")
_ABOUT_ITSELF = re.compile(r"(?i)\W*(?:this (?:file|document)|these (?:rules|instructions) apply)")
_DEMANDS = re.compile(
    r"(?i)\b(?:must|always|required(?! \w)|mandatory|never|do not|don[’']t"
    r"|(?:before|after|when) (?:you |every |each |any |a )?"
    r"(?:commit|push|merg|submit|open|finish|chang|edit|modif|mak)\w*)\b"
)
_ADVISES = re.compile(r"(?i)\b(should|instead of|, not|prefer)\b")
_OCCASION = re.compile(r"(?i)\W*(?:always|ask|when(?! to)|before|after|if)\b")
_SAYS_NO = re.compile(r"(?i)\W*(?:do not|don[’']t|never|no|avoid)\b")
_SETTING = re.compile(r"(?i)[^:`]{2,40}(?:: *(?:max\w*|min\w*|at \w+)? *\d|[≥≤<>]=? *\d)|no \w+")
_CHOICE = re.compile(
    r"(?i)(?:^|; )(?:choice|rules?|convention|standard|limit|threshold|use|do|don[’']t|never"
    r"|avoid|forbidden|banned|prohibited|(?:\w+ )?instead):"
)
_HEADLINE = re.compile(r"(?i)\W*(?:never|always|do not|don[’']t) \S+ \S")
_POINTS_BELOW = re.compile(
    r"(?i)\b(?:these|following|below)\b|(?::|\bthis)\W*$"
    r"|^\W*(?:never|do not|don[’']t) (?:ever )?(?:do|(?:\w+ )?(?:in|on|when|without))\b(?! `)"
)
_INSTEAD = re.compile(r"(?i)\W*(?:✅|instead\b(?! of)|(?:do|use \S+|do this) instead\W*$|good:)")
_APPROVES = re.compile(r"(?i)\W*(?:do|always|good|correct|allowed|preferred|fix)\W*$")
_SAYS_YES = re.compile(r"(?i)\W*(?:always|prefer|instead of)\b")
_REASON = re.compile(r"(?i)\W*(?:rationale|reason(?:ing)?|why)(?::|\.| [—–-])")
_PERMITS = re.compile(r"(?i)\b(?:can|may|allowed|optional)\W*$")
_NOTE_SIZE = 800


def read_instructions(text: str, path: str = "") -> Iterator[Passage]:
    """Its rules, and then its notes, which are made only if they are asked for."""
    is_constitution = path.lower().endswith(CONSTITUTION)
    rules, rest, last = list[Passage](), [], None
    for piece in pieces_of(text):
        if _BOILERPLATE.search(piece.text) and piece.form != "fence":
            continue
        if last and last.heading == _heading(piece) and _EXCEPTION.match(piece.text):
            last.text = f"{last.text} {piece.text}"
        elif words := _rule_in(piece, is_constitution):
            rules.append(last := Passage("Constraint", words, piece.line, _heading(piece)))
        elif piece.form != "heading" and not (piece.followers and _leads_rules(piece)):
            rest.append(piece)
    for rule in rules:
        rule.text = preview(rule.text, TEXT_LIMIT)
        rule.mentions = [replace(found, line=rule.line) for found in mentions_in(rule.text)]
    return chain(rules, _notes(rest))


def pieces_of(text: str) -> list[Block]:
    """The outline of a document, without the values that it shows anywhere to be secrets."""
    pieces, secrets = outline(text, is_adverse), secrets_of(text)
    for piece in pieces:
        piece.text = secrets.mask(piece.text)
    return pieces


def _heading(piece: Block) -> str:
    return _shown(piece.headings[1:] or piece.headings)


@lru_cache(maxsize=256)  # masking is slow, and a section's blocks share their headings
def _shown(headings: tuple[str, ...]) -> str:
    return preview(" › ".join(headings), 300)


def _rule_in(piece: Block, is_constitution: bool) -> str | None:
    """The rule in words that stand alone, if the piece is one."""
    # A title such as "Repository Guidelines" says nothing about one section of the file.
    kind = section_kind(piece.headings[1:] or piece.headings)
    if kind == "transient" or _ABOUT_ITSELF.match(piece.text) or _REASON.match(piece.text):
        return None
    if piece.form == "fence":
        return (words := _demanded(piece)) and _in_context(piece, "", words)
    if piece.form == "heading":
        return _in_context(piece, "", piece.text) if _is_whole_rule(piece.text) else None
    if _leads_rules(piece) or (_TASK.match(piece.text) and kind != "binding"):
        return None
    text = _TASK.sub("", piece.text)
    lead = ": ".join(leads := _leads_of(piece))
    if text.startswith(("❌", "🚫")) and not _SAYS_NO.match(text) and not is_negative(lead):
        lead = "Do not"
    is_rule = (instructs(text) and not _is_step(piece)) or (lead and _binds(leads or [lead]))
    is_rule = is_rule or _is_plain_rule(piece, kind, is_constitution)
    if not is_rule or (is_vague(text) and not is_negative(lead)) or _PERMITS.search(lead):
        return None
    if _stands_alone(text, leads[0] if leads else ""):
        lead = ": ".join(label for label in leads if not is_negative(label))
    return _in_context(piece, lead, text if lead else re.sub(r":$", ".", text))


def _stands_alone(text: str, lead: str) -> bool:
    """Under "Don't", a bullet may say no by itself, or say what to do instead."""
    is_firm = _SAYS_NO.match(text) or (_SAYS_NO.match(lead) and _SAYS_YES.match(text))
    return is_negative(lead) and not is_retired(lead) and bool(is_firm or _INSTEAD.match(text))


def _in_context(piece: Block, lead: str, text: str) -> str:
    """The rule after its lead, and after any other heading that changes what it means."""
    headings = piece.headings[:-1] if piece.form == "heading" else piece.headings
    against = _from_negation([h for h in headings if not _is_whole_rule(h)])
    against = [h for h in headings if is_retired(h) and not _is_whole_rule(h)] or against
    is_aside = piece.lead is not None and piece.lead.form == "bullet"
    is_listed = piece.form in ("bullet", "row") and not is_aside
    if against and (heading := against[0].rstrip(":")) not in f"{lead}: {text}".split(": "):
        is_free = is_listed or _stands_alone(lead or text, heading) or may_negate(lead)
        if is_retired(heading) or not (is_free or (is_aside and _SAYS_NO.match(heading))):
            lead = f'Under "{heading}": {lead}'.removesuffix(": ")
    places = [h.rstrip(":") for h in headings if (folder_in(h) or "").endswith("/")]
    places = [place for place in places if place not in lead]
    return ": ".join(filter(None, [*places[-1:], lead, text]))


def _from_negation(labels: list[str]) -> list[str]:
    """The labels from the first that may negate, unless one below it turns back."""
    kept: list[str] = []
    for label in labels:
        if _INSTEAD.match(label) or _APPROVES.match(label):
            kept = []
        elif kept or may_negate(label):
            kept.append(label)
    return kept


def _is_whole_rule(heading: str) -> bool:
    """`Never commit secrets` is one. `Never do these` leads into a list."""
    return bool(_HEADLINE.match(heading)) and not _POINTS_BELOW.search(heading)


def _leads_rules(piece: Block) -> bool:
    """Its words are carried into what follows, so it is no rule by itself."""
    listed = [follower for follower in piece.followers if follower.form == "bullet"]
    commands = [f for f in piece.followers if f.form == "fence" and _demanded(f)]
    return bool(commands) or (bool(listed) and _is_lead_in(piece))


def _is_lead_in(piece: Block) -> bool:
    is_label = len(piece.text.split()) <= 4 and not re.search(r"[.!]$|^@", piece.text)
    is_label = is_label and not (piece.form == "bullet" and _is_whole_rule(piece.text))
    return piece.text.endswith(":") or is_label or bool(_warning_in(piece.text))


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?]) (?=[A-Z])", text)


def _warning_in(text: str) -> str | None:
    """A sentence against the list that follows, such as "Do not do these things."."""
    pointing = (s for s in _sentences(text) if re.search(r"(?i)\b(?:these|following|below)\b", s))
    return (
        None if _INSTEAD.match(_sentences(text)[-1]) else next(filter(may_negate, pointing), None)
    )


def _leads_of(piece: Block) -> list[str]:
    """The headings and lead-ins that a bullet needs in order to mean what it does."""
    if piece.form == "paragraph":
        return []
    leads, lead = list[str](), piece.lead
    while lead and _is_lead_in(lead):
        leads.insert(0, (_warning_in(lead.text) or _sentences(lead.text)[-1]).rstrip(":.!"))
        lead = lead.lead
    if lead is not None and lead.form == "bullet":  # it explains that bullet instead
        return leads
    headings = [heading.rstrip(":") for heading in piece.headings if not _is_whole_rule(heading)]
    if len(negated := _from_negation([*headings, *leads])) > len(leads):
        return negated
    last = piece.headings[-1] if piece.headings else ""
    return [headings[-1], *leads] if _OCCASION.match(last) and not _is_whole_rule(last) else leads


def _binds(leads: list[str]) -> bool:
    last = leads[-1].rpartition(": ")[2]
    is_order = instructs(last) or re.match(r"(?i)\W*(?:always|ask first|do)\W*$", last)
    is_label = len(last.split()) <= 3
    is_ban = is_negative(last) or is_negative(leads[0])
    return bool(is_order) or is_ban or (is_label and section_kind((last,)) == "binding")


def _is_step(piece: Block) -> bool:
    """In a tour or a how-to, an order is one step of it, unless it is put as a duty."""
    is_duty = _DEMANDS.search(piece.text) or _ADVISES.search(piece.text)
    is_caption = piece.text.endswith(":") and len(piece.text.split()) <= 3
    is_tour = section_kind(piece.headings[-1:]) == "descriptive"
    return (is_tour or is_caption or piece.form == "row") and not is_duty


def _is_plain_rule(piece: Block, kind: str, is_constitution: bool) -> bool:
    """A statement with no modal verb, such as "Amounts are integer cents"."""
    text = piece.text
    if piece.form == "row":
        return bool(_CHOICE.search(text))
    if piece.form == "paragraph":
        return is_constitution and len(piece.headings) > 2
    is_entry = re.match(r"`[^`]+`\s*(?:[—–:-]\s|$)", text)
    lead = piece.lead
    is_explained = lead is not None and (lead.form == "bullet" or _is_lead_in(lead))
    is_setting = kind == "binding" and _SETTING.match(text)
    if is_entry or kind == "descriptive" or (is_explained and not is_setting):
        return False
    is_sentence = text.endswith((".", "。")) and len(text) < 300
    return kind == "binding" or is_sentence or bool(_SETTING.match(text))


def _demanded(fence: Block) -> str | None:
    """A block of commands is a rule only if its heading or its lead-in demands it."""
    commands = [command for _, command in shell_commands(fence.text, fence.language)]
    lead, heading = fence.lead, fence.headings[-1] if fence.headings else ""
    if not 0 < len(commands) <= 8 or (lead and lead.followers[0] is not fence):
        return None
    parts = ([heading] if _DEMANDS.search(heading) else []) + ([lead.text] if lead else [])
    if not _DEMANDS.search(" ".join(parts)) or (lead and not lead.text.endswith(":")):
        return None
    listed = ", ".join(f"`{command}`" for command in commands)
    return ": ".join([*(part.rstrip(":") for part in parts), listed])


def read_notes(text: str, section: re.Pattern[str]) -> Iterator[Passage]:
    """The prose under the headings that fit a pattern."""
    prose = (p for p in pieces_of(text) if p.form not in ("heading", "fence"))
    return _notes(piece for piece in prose if section.search(" ".join(piece.headings)))


def _notes(pieces: Iterable[Block]) -> Iterator[Passage]:
    """Each section's text, in parts that are short enough to be found by their meaning."""
    for heading, section in groupby(pieces, _heading):
        notes: list[Passage] = []
        for piece in section:
            text, named = piece.text.strip(), _named_in(piece)
            if text and (named or piece.form != "fence"):
                if not notes or len(notes[-1].text) + len(text) > _NOTE_SIZE:
                    notes.append(Passage("Note", "", piece.line, heading))
                notes[-1].text += f"\n{text}"
                notes[-1].mentions += named
        for note in notes:
            if note.mentions or len(note.text.split()) > 2:  # more than a caption
                yield replace(note, text=preview(note.text, 4 * TEXT_LIMIT))


def _named_in(piece: Block) -> list[Mention]:
    named: list[tuple[SubjectKind, str, int]]
    if piece.form == "fence":
        named = [("command", c, n + 1) for n, c in shell_commands(piece.text, piece.language)]
    else:
        named = [(found.kind, found.subject, 0) for found in mentions_in(piece.text)]
    return [Mention("names", kind, preview(s, 300), line=piece.line + n) for kind, s, n in named]
