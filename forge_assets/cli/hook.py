"""`hook`, as people use it. `__main__` answers an agent without loading this."""

import click

from forge_assets.cli.options import flag, with_project
from forge_assets.cli.output import emit_values
from forge_assets.project import Project


@click.command()
@flag("--setup", "Write the index that the hook answers from, and keep it up to date from now on.")
@with_project
def hook(setup: bool, project: Project, form: str) -> None:
    """Tell an agent what earlier sessions learnt. It reads the agent's hook event on stdin."""
    if setup:
        project.set_up_hook()
        advice = (
            "The hook is ready. Have your agent run `forge-assets hook` at a session's start and "
            "after each shell call. The project's docs/recall.md has the settings to paste."
        )
        emit_values({"ready": True}, form, advice)
