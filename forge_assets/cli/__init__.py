"""The `forge-assets` command. Its commands, flags and JSON keys are public; its code is not."""

import io
import os
import sys
from collections import UserDict
from collections.abc import Iterable, Mapping
from importlib import import_module
from typing import Any

import click

from forge_assets.cli.output import say
from forge_assets.cli.parsing import Group
from forge_assets.model import VERSION
from forge_assets.model.errors import ForgeAssetsError, UsageError, reporting_no_memory

_SECTIONS = {
    "Start here": ("demo", "transcripts"),
    "What keeps going wrong, and what it costs": ("patterns", "digest", "spend"),
    "Why this code is here": ("why", "blame", "review", "commit-plan"),
    "What earlier sessions learnt": ("recall", "hook"),
    "Rules and decisions": ("rules", "briefing", "knowledge"),
    "Browse and automate": ("dashboard", "mcp", "graph", "ui", "stories"),
    "Upkeep": ("health", "rejects", "forget"),
}
_MODULES = {
    "patterns": "findings",
    **dict.fromkeys(("dashboard", "mcp", "ui"), "servers"),
    **dict.fromkeys(("health", "rejects", "forget"), "upkeep"),
}
"""Any other command is in the module of its own name."""


class _Commands(UserDict[str, Any]):
    """A command's module is imported when it is asked for, so that each run loads only its own."""

    def __getitem__(self, name: str) -> Any:
        function = self.data[name]
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, function)}"), function)


class _Root(Group):
    def sections(self) -> Mapping[str, Iterable[str]]:
        return _SECTIONS

    def invoke(self, ctx: click.Context) -> None:
        """Every failure ends in a message that names its cause, and in an exit code."""
        try:
            with reporting_no_memory():
                super().invoke(ctx)
        except ForgeAssetsError as error:
            say(f"error: {error}", "red")
            sys.exit(2 if isinstance(error, UsageError) else 1)
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except OSError as error:
            say(f"error: {error.filename or 'A write failed'}: {error.strerror}.", "red")
            sys.exit(1)
        except KeyboardInterrupt:
            sys.exit(130)


@click.group(
    cls=_Root,
    commands=_Commands({n: n.replace("-", "_") for names in _SECTIONS.values() for n in names}),
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)
@click.version_option(VERSION, message="%(prog)s %(version)s", help="Print the version.")
def app() -> None:
    """Find out what keeps going wrong in your AI agents' work, why a line of code is there, and
    which rules apply to a task.

    It reads agents' transcripts, git history, instruction files, decision records and Plan Forge
    logs. Try `forge-assets demo`, or in your own repository `forge-assets transcripts add`.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows pipes default to a narrow code page
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:  # Click would spell its own errors another way
        sys.exit(app(prog_name="forge-assets", windows_expand_args=False, standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        if ctx := getattr(error, "ctx", None):
            say(f"{ctx.get_usage()}\nTry '{ctx.command_path} --help' for help.\n")
        say(f"error: {error.format_message()}", "red")
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
