"""What a rule is. The tables are `arguments.py` and `phrases.py`, and `ruled.py` applies them."""

from collections.abc import Callable
from typing import NamedTuple

from forge_assets.text.secrets.values import is_value


class Rule(NamedTuple):
    """`§` is the secret, in the pattern and the examples. There `¶` is a key, and `¤` a PIN."""

    id: str
    words: str
    """The programs or words that it is about, in lower case. No other text is tried."""
    pattern: str
    matches: tuple[str, ...]
    passes_over: tuple[str, ...]
    judge: Callable[[str], bool] = is_value
    needs: str = ""
    """A pattern that the same pipeline must hold too."""
    each: str = ""
    """Picks the values out of a match that holds several."""
