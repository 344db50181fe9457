"""Turns a traversal's filters into SQL with bound values."""

from datetime import tzinfo

import msgspec

from forge_assets.model.errors import UsageError, unknown_name
from forge_assets.model.table import Column
from forge_assets.model.times import parse_time

_OPERATORS = {
    "eq": "{0} IS NOT DISTINCT FROM {1}",
    "ne": "{0} IS DISTINCT FROM {1}",
    "lt": "{0} < {1}",
    "lte": "{0} <= {1}",
    "gt": "{0} > {1}",
    "gte": "{0} >= {1}",
    "contains": "contains(lower({0}::VARCHAR), lower({1}::VARCHAR))",
}
_PYTHON_TYPES: dict[str, type] = {"BIGINT": float, "DOUBLE": float, "BOOLEAN": bool}


class Conditions:
    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone
        self.parameters: dict[str, object] = {}
        self._terms = ["true"]

    @property
    def sql(self) -> str:
        return " AND ".join(self._terms)

    def add(self, field: str, column: Column, wanted: object) -> None:
        """`wanted` is a value, a list of values, or operators such as `{"gte": 5}`."""
        if isinstance(wanted, list):
            options = [self._term(field, column, "eq", value) for value in wanted]
            self._terms.append(f"({' OR '.join(options) or 'false'})")
            return
        for operator, value in wanted.items() if isinstance(wanted, dict) else [("eq", wanted)]:
            self._terms.append(self._term(field, column, operator, value))

    def _term(self, field: str, column: Column, operator: str, value: object) -> str:
        if operator not in _OPERATORS:
            raise unknown_name("operator", operator, _OPERATORS)
        if len(self.parameters) >= 500:
            raise UsageError("A request may hold at most 500 values.")
        name = f"v{len(self.parameters)}"
        self.parameters[name] = str(value) if operator == "contains" else self._typed(column, value)
        if column.sql_type.endswith("[]") and operator == "eq":
            return f"list_contains({field}, ${name})"
        if operator == "eq" and value is not None:  # the planner handles `=` far better
            return f"{field} = ${name}"
        return _OPERATORS[operator].format(field, f"${name}")

    def _typed(self, column: Column, value: object) -> object:
        if value is None:
            return None
        try:
            if isinstance(value, list | dict):
                raise ValueError
            if column.sql_type == "TIMESTAMP":
                return parse_time(str(value), self.zone)
            if column.sql_type in _PYTHON_TYPES:
                return msgspec.convert(value, _PYTHON_TYPES[column.sql_type], strict=False)
        except ValueError:
            kind = column.sql_type.lower()
            raise UsageError(f"{column.name} holds a {kind}, which {value!r:.60} is not.") from None
        if column.one_of and value not in column.one_of:
            raise unknown_name(column.name, str(value), column.one_of)
        return str(value)
