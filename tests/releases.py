"""Stands in for an earlier release, so that a test can upgrade from it."""

from contextlib import contextmanager

import pytest

from forge_assets.engine import versions
from forge_assets.text import masking


@contextmanager
def older_masking():
    """Within it no rule knows any secret, and the code has another version."""
    read, emails = versions._read, masking._finders()[1]

    def read_older(module):
        digest, imported = read(module)
        return "older" if module == masking.__name__ else digest, imported

    def forget_answers():
        versions.code_version.cache_clear()
        masking._mask_short.cache_clear()

    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(versions, "_read", read_older)
            patch.setattr(masking, "_finders", lambda: (lambda _: [], emails))
            forget_answers()
            yield
    finally:
        forget_answers()
