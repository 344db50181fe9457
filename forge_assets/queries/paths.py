"""Reads a path that a person typed."""

from pathlib import Path

from forge_assets.model.masking import mask_name
from forge_assets.model.paths import is_absolute, posix, resolved


def project_path(root: Path, typed: str) -> str:
    """From the root if it is inside. It may be relative to the working folder or to the root."""
    text = posix(mask_name(typed))
    if not is_absolute(text):
        here = Path.cwd().resolve()
        from_here = here.is_relative_to(root) and (
            (here / text).exists() or not (root / text).exists()
        )
        inside = from_here or (text.startswith("..") and resolved(here / text).is_relative_to(root))
        text = posix(((here if inside else root) / text).as_posix())
    for path in (Path(text), resolved(Path(text).parent) / Path(text).name):
        if path.is_relative_to(root):
            return "/".join(path.relative_to(root).parts)
    return text.rstrip("/")
