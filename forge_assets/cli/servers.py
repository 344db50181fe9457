"""The commands that keep running."""

import json
from typing import Annotated

import typer

from forge_assets.cli.options import Format, FormatOption, ProjectOption, group
from forge_assets.cli.output import say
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


def _announce(what: str, url: str, form: Format) -> None:
    text = f"{what} is at {url}. Ctrl-C stops it."
    print(json.dumps({"url": url}) if form == "json" else text, flush=True)
