"""`demo`: the whole job on a generated project."""

import json
import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from forge_assets.cli.findings import digest_text, patterns_text
from forge_assets.cli.graph import run_rebuild
from forge_assets.cli.options import Format, FormatOption, ProjectOption, group, open_project
from forge_assets.cli.output import say, styled
from forge_assets.model.progress import working

app = group()
_NEXT = (
    "digest --since 7d",
    "graph query hot-files",
    "why src/dock/availability.ts",
    'knowledge check "Let a hold last 30 minutes"',
    "dashboard",
    "ui",
)


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="Default: ./forge-assets-demo.")
    ] = None,
    size: Annotated[
        int, typer.Option(min=12, max=10_000, help="Plans, from 12; 250 make a year.")
    ] = 24,
    seed: Annotated[int, typer.Option(help="The same seed tells the same story.")] = 1,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Generate a project that ends today, run the job on it, and show what it finds."""
    from forge_assets.pipeline.demo_project import make_demo

    root = folder or project or Path("forge-assets-demo")
    with working("Generating"):
        make_demo(root, plans=size, seed=seed)
    say(f"Generated a project of {size} plans in {root}. Running the Dagster job on it.")
    run_rebuild(root)
    opened = open_project(root)
    patterns, digest = opened.patterns(), opened.digest()
    if form == "json":
        parts = {"stats": opened.stats(), "patterns": patterns, "digest": digest}
        whole = {"project": str(opened.root)} | {
            name: part.to_dict() for name, part in parts.items()
        }
        print(json.dumps(whole, indent=2))
        return
    program = "forge-assets" if shutil.which("forge-assets") else Path(sys.argv[0]).resolve()
    lines = ["", *patterns_text(patterns), "", *digest_text(digest), ""]
    lines += [styled("Try next:", bold=True), f"  cd {shlex.quote(str(root))}"]
    typer.echo("\n".join([*lines, *(f"  {program} {command}" for command in _NEXT)]))
