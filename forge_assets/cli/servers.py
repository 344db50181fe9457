"""The commands that keep running."""

import json
from contextlib import closing, suppress
from typing import Annotated

import typer

from forge_assets.cli.options import Format, FormatOption, ProjectOption, group
from forge_assets.cli.output import say
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.store.workspace import Workspace

app = group()
PortOption = Annotated[int, typer.Option(min=1, max=65_535, help="The port, on 127.0.0.1.")]


@app.command()
def ui(
    port: PortOption = 3000, project: ProjectOption = None, form: FormatOption = Format.text
) -> None:
    """Start the Dagster UI, with the sensor and the weekday Slack digest. Ctrl-C stops it."""
    from forge_assets.pipeline.serve import serve

    workspace = Workspace.find(project)
    say("Starting Dagster, which takes some seconds.")
    serve(workspace, port, lambda url: _announce("The Dagster UI", f"{url}/asset-groups", form))


@app.command()
def dashboard(
    port: PortOption = 3100, project: ProjectOption = None, form: FormatOption = Format.text
) -> None:
    """Serve the digest, findings, plots and graph as a small site. Ctrl-C stops it."""
    import socket

    import uvicorn

    from forge_assets.project.live import LiveProject
    from forge_assets.web.app import Dashboard

    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ForgeAssetsError(
            f"Port {port} cannot be used: {error.strerror}. Pass --port."
        ) from None
    with listener, closing(LiveProject(project)) as live, suppress(KeyboardInterrupt):
        server = uvicorn.Server(uvicorn.Config(Dashboard(live).app(), log_level="warning"))
        _announce("The dashboard", f"http://127.0.0.1:{port}", form)
        server.run([listener])


@app.command()
def mcp(
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Hide the tools that write.")
    ] = False,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Serve the graph to an agent, over MCP on stdio."""
    from forge_assets.project.live import LiveProject

    with closing(LiveProject(project)) as live, suppress(KeyboardInterrupt):
        from forge_assets.mcp import build_server  # loads while the first refresh runs

        build_server(live, read_only=read_only).run()


def _announce(what: str, url: str, form: Format) -> None:
    text = f"{what} is at {url}. Ctrl-C stops it."
    print(json.dumps({"url": url}) if form == "json" else text, flush=True)
