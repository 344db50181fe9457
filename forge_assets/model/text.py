"""Turning bytes into safe text, and numbers into words."""

import codecs
import re

# Terminal escapes, control characters, bidirectional overrides and halves of surrogate pairs.
_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\))")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")
_SURROGATES = re.compile("[\ud800-\udfff]")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def encoding_of(data: bytes) -> str:
    """Name the encoding by its byte order mark, or by where ASCII text leaves zero bytes."""
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return encoding
    head = data[:200]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if abs(odd - even) > len(head) / 4:
        return "utf-16-le" if odd > even else "utf-16-be"
    return "utf-8-sig"


def decode(data: bytes) -> str:
    """Decode a file as editors and shells save it. Lines end in a newline alone."""
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode(encoding, "replace")
        # With no valid UTF-8 beyond ASCII, it was saved in the Windows code page.
        if encoding == "utf-8-sig" and text.replace("\ufffd", "").isascii():
            text = data.removeprefix(codecs.BOM_UTF8).decode("cp1252", "replace")
    return re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text


def printable(text: str) -> str:
    """Drop what could steer a terminal or break an encoder. Tabs and newlines stay."""
    if text.isprintable():
        return text
    return _SURROGATES.sub("\ufffd", _CONTROLS.sub("", _ESCAPES.sub("", text))).replace("\xa0", " ")


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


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
    return re.sub(r"[\\`*_\[\]<>&|~#@]|:(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", line)
