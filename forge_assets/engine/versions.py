"""Versions of code, as hashes. They key every cache, so no number is raised by hand."""

import re
from functools import cache
from pathlib import Path

from forge_assets.model.bundled import bundled
from forge_assets.store.files import digest_of

_PACKAGES = Path(__file__).parents[2]
_IMPORT = re.compile(rb"from (forge_assets\.[\w.]+) import (\([^)]*|.*)")
_RESOURCE = re.compile(rb'bundled\("resources"\) / "(\w+\.txt)"')


@cache
def code_version(module: str) -> str:
    """A hash of one of our modules, and of all that it imports from the others."""
    digests, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in digests:
            digests[name], imported = _read(name)
            waiting += imported
    return digest_of(sorted(digests.items()))


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's own hash, with the word lists that it loads, and the modules that it imports."""
    file = _PACKAGES / (
        module.replace(".", "/") + ("/__init__.py" if _is_package(module) else ".py")
    )
    source = file.read_bytes() if file.is_file() else b""
    imported = []
    for parent, names in _IMPORT.findall(source):
        imported.append(parent.decode())
        if _is_package(imported[-1]):
            imported += [f"{parent.decode()}.{name}" for name in re.findall(r"\w+", names.decode())]
    lists = [
        (bundled("resources") / name.decode()).read_bytes() for name in _RESOURCE.findall(source)
    ]
    return digest_of(b"".join([source, *lists])), imported


@cache
def _is_package(module: str) -> bool:
    return (_PACKAGES / module.replace(".", "/")).is_dir()
