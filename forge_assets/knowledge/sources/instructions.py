"""Draws the rules out of an instruction file. The rest of it becomes notes, which bind no one."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from forge_assets.knowledge.mentioned import mentions_in, shell_commands
from forge_assets.knowledge.sources.outline import Piece, outline
from forge_assets.knowledge.sources.passages import TEXT_LIMIT, Mention, Passage
from forge_assets.knowledge.sources.wording import instructs, is_negative, is_vague, section_kind
from forge_assets.model.masking import preview

_SLOT = re.compile(r"\[[A-Z][A-Z\d]*_[A-Z\d_]+\]|^Version: .*Ratified|^@\S+$|^\w+Apply:|^globs:")
_TASK = re.compile(r"\[[ xX]\] ")
_EXCEPTION = re.compile(r"(?i)\W*exceptions?:")
_ABOUT_THE_FILE = re.compile(
    r"(?i)\W*(?:this (?:file|document)|these (?:rules|instructions) apply)"
)
_DEMANDS = re.compile(
    r"(?i)\b(?:must|always|required(?! \w)|mandatory|never|do not|don[’']t"
    r"|(?:before|after|when) (?:you |every |each |any |a )?"
    r"(?:commit|push|merg|submit|open|finish|chang|edit|modif|mak)\w*)\b"
)
_LEADS_ON = re.compile(r"(?i)\W*(?:always|ask|when(?! to)|before|after|if)\b")
_SAYS_NO = re.compile(r"(?i)\W*(?:do not|don[’']t|never|no|avoid)\b")
_SETTING = re.compile(r"(?i)[^:`]{2,40}(?:: *(?:max\w*|min\w*|at \w+)? *\d|[≥≤<>]=? *\d)|no \w+")
_CHOICE = re.compile(
    r"(?i)(?:^|; )(?:choice|rules?|convention|standard|limit|threshold|use|do|don[’']t|instead):"
)
_HEADLINE = re.compile(r"(?i)\W*(?:never|always|do not|don[’']t) \S+ \S")
_PERMITS = re.compile(r"(?i)\b(?:can|may|allowed|optional)\W*$")
_NOTE_SIZE = 800


def read_instructions(text: str, *, is_constitution: bool = False) -> list[Passage]:
    pieces, rules = outline(text), list[Passage]()
    rest, last = [], None
    for piece in pieces:
        if _SLOT.search(piece.text) and piece.form != "fence":
            continue
        if last and last.heading == _heading(piece) and _EXCEPTION.match(piece.text):
            last.text = f"{last.text} {piece.text}"
        elif words := _rule_in(piece, is_constitution):
            rules.append(last := Passage("Constraint", words, piece.line, _heading(piece)))
        elif piece.form != "heading" and not (piece.followers and _leads_rules(piece)):
            rest.append(piece)
    for rule in rules:
        rule.text = preview(rule.text, TEXT_LIMIT)
        rule.mentions = [Mention(*found, rule.line) for found in mentions_in(rule.text)]
    return [*rules, *notes(rest)]


def _heading(piece: Piece) -> str:
    return preview(" › ".join(piece.headings[1:] or piece.headings), 300)


def _rule_in(piece: Piece, is_constitution: bool) -> str | None:
    """The rule in words that stand alone, if the piece is one."""
    # A title such as "Repository Guidelines" says nothing about one section of the file.
    kind = section_kind(piece.headings[1:] or piece.headings)
    if kind == "passing" or _ABOUT_THE_FILE.match(piece.text):
        return None
    if piece.form == "fence":
        return _demanded(piece)
    if piece.form == "heading":
        return piece.text if _is_whole_rule(piece.text) else None
    if _leads_rules(piece) or (_TASK.match(piece.text) and kind != "binding"):
        return None
    lead, text = _lead_of(piece), _TASK.sub("", piece.text)
    if text.startswith(("❌", "🚫")) and not _SAYS_NO.match(text) and not is_negative(lead):
        lead = "Do not"
    is_rule = (instructs(text) and not _is_step(piece)) or (lead and _binds(lead))
    is_rule = is_rule or _is_plain_rule(piece, kind, is_constitution)
    if not is_rule or (is_vague(text) and not is_negative(lead)) or _PERMITS.search(lead):
        return None
    if not lead or (is_negative(lead) and _SAYS_NO.match(text)):
        return re.sub(r":$", ".", text)
    return f"{lead}: {text}"


def _is_whole_rule(heading: str) -> bool:
    """`Never commit secrets` is one. `Never do these` leads into a list."""
    return bool(_HEADLINE.match(heading)) and not re.search(
        r"(?i)(:|\b(?:this|these|following))\W*$", heading
    )


def _leads_rules(piece: Piece) -> bool:
    """Its words are carried into what follows, so it is no rule by itself."""
    listed = [follower for follower in piece.followers if follower.form == "bullet"]
    commands = [f for f in piece.followers if f.form == "fence" and _demanded(f)]
    return bool(commands) or (bool(listed) and _is_lead_in(piece))


def _is_lead_in(piece: Piece) -> bool:
    is_label = len(piece.text.split()) <= 4 and not re.search(r"[.!]$|^@", piece.text)
    return piece.text.endswith(":") or is_label


def _lead_of(piece: Piece) -> str:
    """The heading and lead-ins that a bullet needs in order to mean what it does."""
    if piece.form == "paragraph":
        return ""
    leads, lead = list[str](), piece.lead
    while lead and _is_lead_in(lead):
        leads.insert(0, re.split(r"(?<=[.!?]) (?=[A-Z])", lead.text)[-1].rstrip(":"))
        lead = lead.lead
    heading = piece.headings[-1].rstrip(":") if piece.headings else ""
    is_whole_rule = bool(piece.headings) and _is_whole_rule(piece.headings[-1])
    is_cut_off = lead is not None and lead.form == "bullet"  # it explains that bullet instead
    is_carried = is_negative(heading) or _LEADS_ON.match(heading)
    if is_carried and not (is_whole_rule or is_cut_off or (leads and is_negative(heading))):
        leads.insert(0, heading)
    return ": ".join(leads)


def _binds(lead: str) -> bool:
    last = lead.rpartition(": ")[2]
    is_order = instructs(last) or re.match(r"(?i)\W*(?:always|ask first|do)\W*$", last)
    is_label = len(last.split()) <= 3
    return bool(is_order) or is_negative(last) or (is_label and section_kind((last,)) == "binding")


def _is_step(piece: Piece) -> bool:
    """In a tour or a how-to, an order is one step of it, unless it is put as a duty."""
    is_duty = _DEMANDS.search(piece.text) or re.search(
        r"(?i)\b(should|instead of|, not|prefer)\b", piece.text
    )
    is_caption = piece.text.endswith(":") and len(piece.text.split()) <= 3
    is_tour = section_kind(piece.headings[-1:]) == "descriptive"
    return (is_tour or is_caption or piece.form == "row") and not is_duty


def _is_plain_rule(piece: Piece, kind: str, is_constitution: bool) -> bool:
    """A statement with no modal verb, such as "Amounts are integer cents"."""
    text = piece.text
    if piece.form == "row":
        return bool(_CHOICE.search(text))
    if piece.form == "paragraph":
        return is_constitution and len(piece.headings) > 2 and not text.startswith("Rationale")
    is_entry = re.match(r"`[^`]+`\s*(?:[—–:-]\s|$)", text)
    is_explained = piece.lead is not None and (
        piece.lead.form == "bullet" or _is_lead_in(piece.lead)
    )
    if (
        is_entry
        or kind == "descriptive"
        or (is_explained and not (kind == "binding" and _SETTING.match(text)))
    ):
        return False
    is_sentence = text.endswith((".", "。")) and len(text) < 300
    return kind == "binding" or is_sentence or bool(_SETTING.match(text))


def _demanded(fence: Piece) -> str | None:
    """A block of commands is a rule only if its heading or its lead-in demands it."""
    commands = [command for _, command in shell_commands(fence.text, fence.language)]
    lead, heading = fence.lead, fence.headings[-1] if fence.headings else ""
    if not 0 < len(commands) <= 8 or (lead and lead.followers[0] is not fence):
        return None
    parts = [heading] * bool(_DEMANDS.search(heading)) + ([lead.text] if lead else [])
    if not _DEMANDS.search(" ".join(parts)) or (lead and not lead.text.endswith(":")):
        return None
    listed = ", ".join(f"`{command}`" for command in commands)
    return ": ".join([*(part.rstrip(":") for part in parts), listed])


def notes(pieces: Iterable[Piece]) -> Iterator[Passage]:
    """Each section's text, in parts that are short enough to be found by their meaning."""
    for heading, section in groupby(pieces, _heading):
        note = None
        for piece in section:
            if piece.form == "fence":
                found = shell_commands(piece.text, piece.language)
                named = [Mention("names", "command", c, None, piece.line + n + 1) for n, c in found]
                text = piece.text.strip() if found else ""
            else:
                text = piece.text
                named = [
                    Mention("names", m.kind, m.subject, None, piece.line) for m in mentions_in(text)
                ]
            if text and (note is None or len(note.text) + len(text) > _NOTE_SIZE):
                yield from _finished(note)
                note = Passage("Note", "", piece.line, heading)
            if text and note:
                note.text = f"{note.text}\n{text}"
                note.mentions += named
        yield from _finished(note)


def _finished(note: Passage | None) -> Iterator[Passage]:
    if note and (note.mentions or len(note.text.split()) > 2):  # more than a caption
        note.text = preview(note.text, 4 * TEXT_LIMIT)
        for mention in note.mentions:
            mention.subject = preview(mention.subject, 300)
        yield note
