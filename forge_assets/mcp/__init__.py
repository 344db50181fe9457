"""The MCP server. Its tools' names, arguments and result keys are public; its code is not."""

from forge_assets.live import LiveProject
from forge_assets.mcp.graph_tools import add_graph_tools
from forge_assets.mcp.knowledge_tools import add_knowledge_tools
from forge_assets.mcp.recording_tools import add_recording_tools
from forge_assets.mcp.server import Server


def build_server(project: LiveProject, *, read_only: bool = False) -> Server:
    project.leave_exports()
    server = Server(project)
    add_graph_tools(server, project)
    add_knowledge_tools(server, project)
    if not read_only:
        add_recording_tools(server, project)
    return server
