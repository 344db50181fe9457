"""Plan Forge's conventions for times and files."""

import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from hashlib import sha256
from pathlib import Path

from forge_assets.demo.story import Record


def iso(at: datetime) -> str:
    return at.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def file_stamp(at: datetime) -> str:
    return iso(at).replace(":", "-").replace(".", "-")


def millis(span: timedelta) -> int:
    return span // timedelta(milliseconds=1)


def hex_id(text: str, length: int) -> str:
    return sha256(text.encode()).hexdigest()[:length]


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2))


def write_jsonl(path: Path, records: Iterable[Record]) -> None:
    write_text(path, "".join(f"{compact(record)}\n" for record in records))
