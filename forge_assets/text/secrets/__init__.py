"""The rules that find secrets. A finder gives their spans in a text."""

from forge_assets.text.secrets.labels import Span
from forge_assets.text.secrets.ruled import argument_secrets, hinted_secrets, worded_secrets
from forge_assets.text.secrets.shapes import prefixed_keys, private_keys, url_secrets


def secret_spans(text: str) -> list[Span]:
    # Other letters than ASCII can change length in lower case, which would move what follows.
    lower = text.lower() if text.isascii() else text.encode("ascii", "replace").lower().decode()
    spans = [*private_keys(text), *prefixed_keys(text, lower), *url_secrets(text)]
    for find in (argument_secrets, worded_secrets, hinted_secrets):
        spans += find(text, lower)
    return spans
