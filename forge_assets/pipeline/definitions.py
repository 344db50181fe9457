"""The definitions that `workspace.yaml` and `forge-assets ui` load."""

import os
from pathlib import Path

from forge_assets.pipeline.build import deployment_definitions
from forge_assets.pipeline.demo_project import is_demo, make_demo
from forge_assets.store.workspace import Workspace


def _workspace() -> Workspace:
    """The project that is set. In a checkout of forge-assets itself, a demo stands in."""
    workspace = Workspace.find()
    is_own_checkout = workspace.root == Path(__file__).resolve().parents[2]
    if os.environ.get("FORGE_ASSETS_PROJECT") or not is_own_checkout:
        return workspace
    demo = workspace.root / "forge-assets-demo"
    with workspace.locked():  # Dagster loads this module in several processes at once
        if not is_demo(demo):
            make_demo(demo)
    return Workspace.find(demo)


defs = deployment_definitions(_workspace())
