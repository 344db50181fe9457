"""Runs the Dagster webserver and daemon on loopback, until interrupted."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from forge_assets.model.errors import ForgeAssetsError
from forge_assets.pipeline.instance import dagster_home
from forge_assets.store.files import write_atomically
from forge_assets.store.workspace import Workspace

HOST = "127.0.0.1"
STOP_SECONDS = 30
_WORKSPACE = b"""load_from:
  - python_module: {module_name: forge_assets.pipeline.definitions, location_name: forge-assets}
"""


def serve(workspace: Workspace, port: int, on_ready: Callable[[str], None]) -> None:
    if _is_listening(port):
        raise ForgeAssetsError(f"Port {port} is in use. Stop what uses it, or pass --port.")
    home = dagster_home(workspace)
    write_atomically(home / "forge-assets-workspace.yaml", _WORKSPACE)
    environment = os.environ | {
        "DAGSTER_HOME": str(home),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "FORGE_ASSETS_PROJECT": str(workspace.root),
        "PYTHONWARNINGS": "ignore",
    }
    if os.environ.get("FORGE_ASSETS_DATA"):  # it may be relative to the folder that we leave
        environment["FORGE_ASSETS_DATA"] = str(workspace.data)
    # Dagster stops cleanly only on SIGINT, and would inherit it ignored from a background shell.
    hangup = [signal.SIGHUP] if sys.platform != "win32" else []
    for stop in (signal.SIGINT, signal.SIGTERM, *hangup):
        signal.signal(stop, signal.default_int_handler)
    options = ["-w", "forge-assets-workspace.yaml", "-h", HOST, "-p", str(port)]
    server = subprocess.Popen(
        [sys.executable, "-m", "dagster", "dev", *options, "--log-level", "warning"],
        cwd=home,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        start_new_session=True,
    )
    try:
        while server.poll() is None and not _is_listening(port):
            time.sleep(0.2)
        if server.poll() is None:
            on_ready(f"http://{HOST}:{port}")
        raise ForgeAssetsError(
            f"Dagster stopped with exit code {server.wait()}. See its log above."
        )
    except KeyboardInterrupt:
        pass
    finally:
        _stop(server)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _stop(server: subprocess.Popen[bytes]) -> None:
    with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):  # a second Ctrl-C stops waiting
        if sys.platform != "win32":  # there the console has sent it Ctrl-C too
            server.send_signal(signal.SIGINT)
        server.wait(STOP_SECONDS)
    if sys.platform == "win32":
        server.kill()
    else:
        with suppress(ProcessLookupError):  # its code server lingers
            os.killpg(server.pid, signal.SIGKILL)
