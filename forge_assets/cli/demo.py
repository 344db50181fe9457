"""`demo`: the whole job on a generated project."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import click

from forge_assets.cli.digest import digest_text
from forge_assets.cli.findings import patterns_text
from forge_assets.cli.graph import run_rebuild
from forge_assets.cli.options import PATH, number_option, open_project, with_folder
from forge_assets.cli.output import say, styled
from forge_assets.cli.parsing import Whole
from forge_assets.cli.rules import rules_text
from forge_assets.model.progress import working

_NEXT = (
    "digest --since 7d",
    "patterns --format patch",
    'recall "Cannot connect to the Docker daemon"',
    "graph query hot-files",
    "why src/dock/availability.ts",
    'knowledge check "Let a hold last 30 minutes"',
    "dashboard",
    "ui",
)


@click.command()
@click.argument(
    "target", type=PATH, required=False, metavar="[DIR]", help="Default: ./forge-assets-demo."
)
@number_option("--size", Whole(12, 10_000), 24, "Plans, from 12; 250 make a year.")
@click.option("--seed", default=1, metavar="N", help="The same seed tells the same story.")
@with_folder
def demo(target: Path | None, size: int, seed: int, folder: Path | None, form: str) -> None:
    """Generate a sample project, and show what is found in it."""
    from forge_assets.pipeline.demo_project import make_demo

    root = target or folder or Path("forge-assets-demo")
    with working("Generating"):
        make_demo(root, plans=size, seed=seed)
    say(f"Generated a project of {size} plans in {root}. Running the Dagster job on it.")
    run_rebuild(root)
    opened = open_project(root)
    patterns, rules, digest = opened.patterns(), opened.rules(), opened.digest()
    if form == "json":
        parts = {"stats": opened.stats(), "patterns": patterns, "rules": rules, "digest": digest}
        values = {name: part.to_dict() for name, part in parts.items()}
        print(json.dumps({"project": str(opened.root), **values}, indent=2))
        return
    lines = ["", *patterns_text(patterns), "", *rules_text(rules), "", *digest_text(digest), ""]
    lines += [styled("Try next:", bold=True), f"  cd {shlex.quote(str(root))}"]
    click.echo("\n".join([*lines, *(f"  {_program()} {command}" for command in _NEXT)]))


def _program() -> str:
    """How to run this command again, from any folder."""
    if shutil.which("forge-assets"):
        return "forge-assets"
    script = Path(sys.argv[0]).resolve()
    is_module = script.name == "__main__.py"
    return shlex.join([sys.executable, "-m", "forge_assets"] if is_module else [str(script)])
