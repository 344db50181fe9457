"""The definitions that `workspace.yaml` loads."""

from forge_assets.pipeline.build import project_definitions
from forge_assets.store.workspace import Workspace

defs = project_definitions(Workspace.find())
