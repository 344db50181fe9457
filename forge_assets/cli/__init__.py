"""The `forge-assets` command. Its commands, flags and JSON keys are public; its code is not."""

import atexit
import gc
import io
import os
import sys
from typing import Annotated

import typer

from forge_assets.cli import (
    commit_plan,
    demo,
    findings,
    graph,
    knowledge,
    servers,
    stories,
    transcripts,
    upkeep,
    why,
)
from forge_assets.cli.options import group
from forge_assets.cli.output import say
from forge_assets.model import VERSION
from forge_assets.model.errors import ForgeAssetsError, UsageError

app = group("One graph of run logs, git, agent transcripts and decisions, and what it shows.")
for commands in (
    demo.app,
    graph.app,
    findings.app,
    why.app,
    transcripts.app,
    commit_plan.app,
    knowledge.app,
    stories.app,
    upkeep.app,
    servers.app,
):
    app.add_typer(commands)


@app.callback(invoke_without_command=True)
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if version:
        print(f"forge-assets {VERSION}")
        raise typer.Exit


def main() -> None:
    # Collecting garbage during imports and at exit takes a tenth of a command's time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows pipes default to a narrow code page
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="forge-assets")
    except ForgeAssetsError as error:
        say(f"error: {error}", "red")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        say(f"error: {error.filename or 'A write failed'}: {error.strerror}.", "red")
        sys.exit(1)
