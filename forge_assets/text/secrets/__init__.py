"""The rules that find secrets. A finder takes a text, and the same in lower case."""

from forge_assets.text.secrets.ruled import argument_secrets, hinted_secrets, worded_secrets
from forge_assets.text.secrets.shapes import prefixed_keys, private_keys, url_secrets

FINDERS = private_keys, prefixed_keys, url_secrets, argument_secrets, worded_secrets, hinted_secrets
