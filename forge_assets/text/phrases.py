"""The English phrases by which a request, a correction and mere assent are told apart."""

import re

from forge_assets.text.patterns import lazy

_VERBS = (
    "add address amend analy[sz]e answer apply ask branch build bump change check checkout clean "
    "close comment commit create delete deploy document draft ensure explain fetch file fix follow "
    "format generate get give go implement install investigate keep lint list log look make mark "
    "merge move open post publish pull push put read rebase release remove rename reply resolve "
    "respond restart revert review run save show spawn split squash stage start stick summari[sz]e "
    "switch sync tag take tell test update use validate verify wait write"
).replace(" ", "|")
_FILLER = (
    "ok|okay|k|yes|yeah|yea|yep|yup|sure|great|good|nice|cool|perfect|awesome|thanks|thank you|"
    "alright|right|so|now|also|and|then|next|first|finally|just|maybe|oh|ah|hmm+|well|hey|hi|"
    "though|one thing|seriously|sorry|ugh|"
    "actually|i think|i guess|sounds good|looks good|lgtm|go ahead(?: and)?|feel free to"
)
_ASKING = (
    r"(?:can|could|would|will) (?:you|we|u)|let['’]?s|let us|please|pls|plz"
    r"|i(?:['’]d| would)? (?:want|need|like) (?:you )?to|make sure(?: to| that| you)?"
    r"|(?:we|you) (?:\w+ )?(?:should|need to|have to|must)(?! not| never)"
)
_DO_NOT = r"do ?n['’o]?t"

DO_NOT = lazy(rf"\b{_DO_NOT}\b", re.I)
PARTS = lazy(
    r"(?<=[.!?])\s+|\n|;\s|\s[-–—]\s|,?\s(?:and then|and also|then|but)\s"
    rf"|(?:,|,? and)\s(?=(?:{_VERBS})\b)",
    re.I,
)
"""What stands between two clauses."""
REFUSAL = lazy(
    r"(?:no+|nope|wait|hold on|again|stop)[,.!:]+\s*"
    rf"|no (?=(?:{_DO_NOT}|do|you|we|i|let.?s|{_VERBS}) )",
    re.I,
)
LEAD = lazy(rf"(?:(?:\d+[.)]|[-*•]|(?:{_FILLER}|(?P<asks>{_ASKING}))\b)[\s,.!:-]*)*+", re.I)
TRAIL = lazy(r"(?:[\s,.!?:…]|\b(?:please|pls|thanks|now|too|as well|for me|again))+$", re.I)
COMMAND = lazy(rf"(?:re-?)?(?:{_VERBS})\b", re.I)
QUESTION = lazy(
    r"(?:wh(?:at|y|en|ere|ich|o)|how|is|are|does|did|do (?:we|you|i)|should|if)\b", re.I
)
CORRECTION = lazy(
    rf"^(?:\w+ ){{0,2}}(?:{_DO_NOT}|never|stop|always|avoid|quit)\b(?! (?:mind|worry|know))"
    r"|^(?:remove|revert|undo|get rid)\b"
    r"|^no (?!problem|worries|idea|matter)\w|^we (?:\w+ ){1,3}?\w+,? not \w"
    r"|\bwhy (?:did|are|do|would|have)(?:n['’]?t)? you\b|\bi (?:\w+ )?(?:told|said|asked)\b"
    r"|\byou\S* (?:\w+ ){0,2}(?:forg[eo]t|keep|kept|miss|did ?n['’o]?t|ignor|skipp)"
    r"|\b(?:should|must)(?:n['’]?t| not| never)\b|\btoo (?:many|much|verbose|long|complex)\b"
    r"|^i prefer\b|^not (?!sure|yet|really|now|quite|bad)\w|\bwho (?:told|asked) you\b|\bwhy you\b"
    r"|\bi (?:did ?n['’o]?t|never) ask",
    re.I,
)
COMPLAINT = lazy(
    r"\b(?:again|another|all over|everywhere|not|must|has to|always)\b|^why\b"
    r"|^you(?:['’]ve| have)? (?:\w+ )?\w+ed\b",
    re.I,
)
"""Too common to make a correction, but enough to count towards one on the same subject."""
SWAP = lazy(r"\b(?:instead|rather than)\b|\w,? not \w", re.I)
"""This corrects only in a request. In a statement it may describe anything."""
REPORT = lazy(
    r"(?:i|it|that|this|they|there|he|she)\b"
    rf"(?! (?:\S+ ){{0,2}}(?:told|said|ask)| (?:{_DO_NOT} (?:want|like)|prefer)|.* too )",
    re.I,
)
"""`I don't know` and `it never ends` only report."""
NEGATION = lazy(r"n['’]t\b|\b(?:no|not|dont|never|stop|avoid|quit|without|remove|too)\b", re.I)
ORDER = lazy(rf"(?:{_DO_NOT}|never|always|avoid|stop|prefer|only|no \w+|we use)\b", re.I)
IMPATIENCE = lazy(
    r"^i (?:\w+ )?(?:told|asked) you(?: before)?,?(?: to)? |,? (?:for now|yet)\b.*", re.I
)
POINTS_BACK = lazy(r"\b(?:it|this|that|these|those|them|if)\b|^\w+$", re.I)
POINTER = lazy(
    r"(?<!\S)(?:an?|the|this|that|these|those|them|it|all|our|your|my|some|again|first|changes?"
    r"|everything|here|new)(?!\S)"
)
REASON = lazy(r",? (?:because|since|so that|as (?:it|we|i|they))\b", re.I)
PARTICULARS = lazy(
    r"(?<=\S)(?:,? (?:about|regarding|because|since|so|which|that|with|without|for|via|if|when"
    r"|before|after|as|where|to (?:ensure|make|see|check))\b|[,:] | \()",
    re.I,
)
BRIEF = lazy(r"\W*(?:you are (?:\w+ing )?(?:an?|the)|implement the following plan)\b", re.I)
"""How a program starts the prompts that it writes."""
EMPTY_WORDS = frozenset(
    "a above add address again agree agreed ahead all an analyse analyze and any applicable apply "
    "approach approve approved are at b be both c carry change changes check continue d do does "
    "don done dont everything explain fine first fix for get go going good handle have here i if "
    "implement in instead investigate is issue issues it keep know let look make makes me more "
    "needed next no not now of ok okay on one ones option options or our out plan possible proceed "
    "recommendation recommendations resolve respond rest retry run s second see sense show so some "
    "start step steps suggestion suggestions sure t take tell that the them then there these thing "
    "things think this those to try until up url us use valid way we what with work works yeah yes "
    "yet you your remove revert undo stop wait like want hi hello hey morning thanks".split()
)
NO_SUBJECTS = frozenset(
    "actually already also always anything ask avoid code did didn doesn else ever file forget "
    "forgot isn just many much need never other please really rather said say should shouldn "
    "something still told too touch unless without would wrong "
    "directory folder function line".split()
)
"""Any correction may have these."""
