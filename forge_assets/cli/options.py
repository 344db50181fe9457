"""The options that commands share."""

from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Annotated

import typer

from forge_assets.cli.output import warn
from forge_assets.project import Project


class Format(StrEnum):
    text = "text"
    json = "json"


ProjectOption = Annotated[
    Path | None,
    typer.Option(
        "--project",
        metavar="DIR",
        help="The project. Default: FORGE_ASSETS_PROJECT, else the repository you are in.",
    ),
]
FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="How to print the result.")
]
AsOfOption = Annotated[
    str | None,
    typer.Option("--as-of", metavar="TIME", help="Answer as at this time, or this day's end."),
]
NoRefreshOption = Annotated[
    bool, typer.Option("--no-refresh", help="Answer from the last snapshot, even if it is stale.")
]
SinceOption = Annotated[
    str | None, typer.Option("--since", metavar="DURATION", help="The window: 24h, 7d or 2w.")
]
LimitOption = Annotated[int | None, typer.Option("--limit", min=1, help="The most rows to print.")]


def group(summary: str | None = None, *, has_default: bool = False) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=not has_default,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )


def open_project(folder: Path | None, no_refresh: bool = False) -> Project:
    return Project(folder, refresh=not no_refresh, on_warning=cache(warn))  # each warning once
