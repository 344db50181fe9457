"""The `forge-assets` command. Its commands, flags and JSON keys are public; its code is not."""

import io
import os
import signal
import sys

import click

from forge_assets.cli import (
    blame,
    briefing,
    commit_plan,
    demo,
    digest,
    findings,
    graph,
    knowledge,
    review,
    servers,
    spend,
    stories,
    transcripts,
    upkeep,
    why,
)
from forge_assets.cli.output import say
from forge_assets.cli.parsing import Group
from forge_assets.model import VERSION
from forge_assets.model.errors import ForgeAssetsError, UsageError


class _Root(Group):
    def invoke(self, ctx: click.Context) -> None:
        """Every failure ends in a message that names its cause, and in an exit code."""
        try:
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
    commands=[
        *(demo.demo, graph.graph, findings.patterns, digest.digest, why.why, briefing.briefing),
        *(blame.blame, review.review, spend.spend),
        *(transcripts.transcripts, commit_plan.commit_plan, knowledge.knowledge, stories.stories),
        *(upkeep.health, upkeep.rejects, upkeep.forget, servers.ui, servers.dashboard, servers.mcp),
    ],
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "show_default": True,
    },
)
@click.version_option(VERSION, message="%(prog)s %(version)s", help="Print the version.")
def app() -> None:
    """One graph of run logs, git, agent transcripts and decisions, and what it shows."""


def _stop_at_once(*_: object) -> None:
    """Every write survives a kill, while an exception can hang in a library or print a trace."""
    if sys.stderr.isatty():
        os.write(2, b"\x1b[?25h\n")  # a progress bar hides the cursor
    os._exit(130)


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop_at_once)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows pipes default to a narrow code page
            stream.reconfigure(encoding="utf-8", errors="replace")
    app(prog_name="forge-assets", windows_expand_args=False)
