"""Bytes become text, however an editor, a shell or a crash left them."""

import random

import pytest

from forge_assets.model.text import decode

PLAN = "# Plan\n\n### Slice 1 — Café ✅\n\n" + "1. Keep the dock's holds for ten minutes.\n" * 5
ASCII = PLAN.encode("ascii", "ignore").decode()


@pytest.mark.parametrize("text", [PLAN, ASCII, '{"version": 1}'], ids=["plan", "ascii", "short"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
def test_unicode_reads_in_each_of_its_encodings(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-32-be"])
def test_a_big_endian_byte_order_mark_is_dropped(encoding):
    assert decode(f"\ufeff{PLAN}".encode(encoding)) == PLAN


@pytest.mark.parametrize("words", ["é", "ü ", "“naïve” — 5 €"])
def test_the_windows_code_page_reads_even_with_one_letter(words):
    for text in (words + ASCII, ASCII + words + ASCII, ASCII + words):
        assert decode(text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_cut_inside_a_character_keeps_the_rest(encoding):
    assert decode(f"{PLAN}✅".encode(encoding)[:-1]).startswith(PLAN)


def test_a_stray_byte_loses_no_line():
    text = decode(PLAN.encode() + b"\xff" + PLAN.encode())
    assert text.encode("ascii", "ignore").decode() == ASCII * 2


@pytest.mark.parametrize("count", [7, 512, 4096])
def test_zero_padding_is_not_taken_for_utf_16(count):
    zeros = "\0" * count
    for text in (PLAN + zeros, zeros + PLAN, PLAN + zeros + PLAN):
        assert decode(text.encode()) == text


def test_every_line_ends_in_a_newline_alone():
    assert decode(b"a\r\nb\rc\r\r\nd\n") == "a\nb\nc\nd\n"


def test_an_empty_file_is_empty_text():
    assert decode(b"") == ""


def test_binary_junk_never_raises():
    rng = random.Random(1)
    for start in (b"", b"\xff\xfe", b"\0\0\xfe\xff", b"\x89PNG\r\n\x1a\n", b"\0"):
        for size in range(60):
            assert isinstance(decode(start + rng.randbytes(size * size)), str)
