"""Turning bytes into safe text, and values into what people read."""

import codecs
import json
import re

# Terminal escapes, control characters, bidirectional overrides and halves of surrogate pairs.
_ESCAPES = re.compile(
    r"\x1b(?:[()][0-~]|\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\))"
)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")
_SURROGATES = re.compile("[\ud800-\udfff]")
_CONTROL_BYTES = bytes([*range(9), *range(11, 32), 127])


def _as_code_page(error: UnicodeError) -> tuple[str, int]:
    """Bytes that are not UTF-8 were most likely saved in the Windows code page."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-code-page", _as_code_page)


def encoding_of(data: bytes) -> str:
    return json.detect_encoding(re.sub(rb"\A\0{3,}", b"", data))  # padding would pass for UTF-32


def decode_verbatim(data: bytes) -> str:
    """Decode a file as editors and shells save it, and leave its line endings as they are."""
    return data.decode(encoding_of(data), "windows-code-page")


def decode(data: bytes) -> str:
    """Decode a file, with each line ending in a newline alone."""
    text = decode_verbatim(data)
    return re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text


def printable(text: str) -> str:
    """Drop what could steer a terminal or break an encoder. Tabs and newlines stay."""
    is_plain = text.isascii() and len(text.encode().translate(None, _CONTROL_BYTES)) == len(text)
    if is_plain or text.isprintable():
        return text
    return _SURROGATES.sub("\ufffd", _CONTROLS.sub("", _ESCAPES.sub("", text))).replace("\xa0", " ")


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def topic(prompt: str) -> str:
    """A prompt that starts with a pasted plan is about that plan's heading."""
    line = one_line(prompt[:1000], 300)
    heading = re.search(r"(?:^| )# (?:Plan: )?(.+?)(?: ##|$)", line)
    return heading[1] if heading and heading.start() < 120 else line


def plural(count: float, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def usd(amount: float | None) -> str:
    if amount is None:
        return "unknown cost"
    return f"${amount:.3f}".removesuffix("0") if amount < 0.1 else f"${amount:,.2f}"


def camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(part.title() for part in rest)


def markdown_text(text: str) -> str:
    """One line that Markdown shows as written: no emphasis, link, image or HTML."""
    line = " ".join(printable(text).split())
    return re.sub(
        r"[\\`*_\[\]<>&|~#@]|:(?=//)|(?<=www)\.|^[-+=]|(?:(?<=^\d)|(?<=^\d\d))[.)]",
        r"\\\g<0>",
        line,
    )


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.lower()).strip("-")[:60]


def letters(name: str) -> str:
    """A name as it is compared: an account called `adalee` is Ada Lee's."""
    return "".join(filter(str.isalnum, name.casefold())) or name
