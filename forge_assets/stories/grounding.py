"""Keeps only the claims that the evidence can back."""

import re

import msgspec

from forge_assets.model.text import markdown_text, one_line, slug
from forge_assets.text.masking import mask

_FILE = re.compile(
    r"(?:[\w.-]+/)+[\w.-]+\.\w{1,8}\b|\b[\w-]+\.(?:py|[jt]sx?|go|rs|rb|java|cs|md|json|ya?ml|toml)\b"
)


class Evidence(msgspec.Struct):
    """What a model is shown, the ids that it may cite, and the sessions that it all came from."""

    text: str
    ids: frozenset[str]
    sessions: tuple[str, ...]


class Claim(msgspec.Struct):
    text: str
    cites: list[str] = []


class Story(msgspec.Struct):
    sections: dict[str, list[Claim]]
    tags: list[str]
    dropped: int


def parse_reply(reply: str, sections: tuple[str, ...]) -> Story:
    """The ValueError says that the reply is not the JSON that was asked for."""
    braced = reply[reply.find("{") : reply.rfind("}") + 1]
    values = msgspec.json.decode(braced, type=dict[str, object])
    if not values.keys() & set(sections):
        raise ValueError("it has none of the sections")
    story = Story({name: [] for name in sections}, [], 0)
    for name in sections:
        given = values.get(name) or []
        for item in given if isinstance(given, list) else [given]:
            try:
                story.sections[name].append(msgspec.convert(item, Claim))
            except msgspec.ValidationError:
                story.dropped += 1
    tags = values.get("tags")
    words = [slug(mask(str(tag))) for tag in tags[:5]] if isinstance(tags, list) else []
    story.tags = sorted(set(filter(None, words)))
    return story


def grounded(story: Story, evidence: Evidence) -> Story:
    """Drop each claim that cites nothing, or cites an id or names a file not in the evidence."""

    def holds(claim: Claim) -> bool:
        files_known = all(path in evidence.text for path in _FILE.findall(claim.text[:2000]))
        is_cited = bool(claim.cites) and evidence.ids >= {*claim.cites}
        return bool(claim.text.strip()) and is_cited and files_known

    kept = {
        name: [Claim(one_line(mask(c.text), 600), sorted({*c.cites})) for c in claims if holds(c)]
        for name, claims in story.sections.items()
    }
    lost = sum(len(claims) - len(kept[name]) for name, claims in story.sections.items())
    tags = story.tags if any(kept.values()) else []  # a reply with no true claim has no true tag
    return Story(kept, tags, story.dropped + lost)


def story_markdown(story: Story, headings: dict[str, str], model: str) -> list[str]:
    lines = [
        f"> Model-written, by {markdown_text(model)}. Its citations were checked; its reading of "
        f"them was not. Claims dropped for lack of evidence: {story.dropped}."
    ]
    for name, claims in story.sections.items():
        if claims:
            lines += ["", f"## {headings[name]}", ""]
        lines += [f"- {markdown_text(c.text)} ({', '.join(map(code, c.cites))})" for c in claims]
    return lines


def code(text: str) -> str:
    return f"`{one_line(text.replace('`', ''), 300)}`"
