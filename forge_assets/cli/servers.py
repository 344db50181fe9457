"""The commands that keep running."""

import json
import signal
from contextlib import closing, suppress
from pathlib import Path

import click

from forge_assets.cli.options import Decorator, flag, number_option, with_folder
from forge_assets.cli.output import say
from forge_assets.cli.parsing import Whole
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.store.workspace import Workspace


def _port_option(default: int) -> Decorator:
    return number_option("--port", Whole(1, 65_535), default, "The port, on 127.0.0.1.")


@click.command()
@_port_option(3000)
@with_folder
def ui(port: int, folder: Path | None, form: str) -> None:
    """Start Dagster, to refresh unattended and post to Slack.

    It serves the Dagster UI, runs the sensor, and posts the digest each weekday. Ctrl-C stops it.
    """
    from forge_assets.pipeline.serve import serve

    workspace = Workspace.find(folder)
    say("Starting Dagster, which takes some seconds.")
    serve(workspace, port, lambda url: _announce("The Dagster UI", f"{url}/asset-groups", form))


@click.command()
@_port_option(3100)
@with_folder
def dashboard(port: int, folder: Path | None, form: str) -> None:
    """Browse the digest, findings, sessions, spend and code. Ctrl-C stops it."""
    import socket

    import uvicorn

    from forge_assets.live import LiveProject
    from forge_assets.web.app import Dashboard

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ForgeAssetsError(
            f"Port {port} cannot be used: {error.strerror}. Pass --port."
        ) from None
    signal.signal(signal.SIGINT, signal.default_int_handler)  # to finish the open requests
    with listener, closing(LiveProject(folder)) as live, suppress(KeyboardInterrupt):
        server = uvicorn.Server(uvicorn.Config(Dashboard(live).app(), log_level="warning"))
        live.start()
        _announce("The dashboard", f"http://127.0.0.1:{port}", form)
        server.run([listener])


@click.command()
@flag("--read-only", "Hide the tools that write.")
@with_folder
def mcp(read_only: bool, folder: Path | None, form: str) -> None:
    """Serve the graph to an agent, over MCP on stdio."""
    from forge_assets.live import LiveProject
    from forge_assets.mcp import build_server

    with closing(LiveProject(folder)) as live:
        build_server(live, read_only=read_only).run()


def _announce(what: str, url: str, form: str) -> None:
    text = f"{what} is at {url}. Ctrl-C stops it."
    print(json.dumps({"url": url}) if form == "json" else text, flush=True)
