"""The rules that find secrets. A finder takes a text, and the same in lower case."""

from forge_assets.text.secrets.labels import labelled_secrets
from forge_assets.text.secrets.ruled import RULED_FINDERS
from forge_assets.text.secrets.shapes import prefixed_keys, private_keys, url_secrets

FINDERS = (labelled_secrets, private_keys, prefixed_keys, url_secrets, *RULED_FINDERS)
