"""Where Click's defaults would mislead: swallowed or misplaced flags, and clipped summaries."""

from collections.abc import Iterable, Mapping
from itertools import pairwise, takewhile
from typing import Any

import click

SHARED_OPTIONS = ("--project", "--format", "--as-of", "--no-refresh")


class Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of their use, not by name."""
        return list(self.commands)

    def sections(self) -> Mapping[str, Iterable[str]]:
        """The commands under each heading of the help."""
        return {"Commands": self.commands}

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))  # so that all the sections line up
        for heading, names in self.sections().items():
            with formatter.section(heading):
                rows = [(n.ljust(width), self.commands[n].get_short_help_str(200)) for n in names]
                formatter.write_dl(rows)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if error.option_name in SHARED_OPTIONS:
                ctx.fail(f"Put {error.option_name} after the command.")
            raise

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        for param in self.params:
            if ctx.get_parameter_source(param.name or "") is click.ParameterSource.COMMANDLINE:
                ctx.fail(f"Put {param.opts[0]} after `{name}`, if that takes it.")
        params = command.get_params(ctx) if command else []
        options = {opt: p for p in params if isinstance(p, click.Option) for opt in p.opts}
        for word, following in pairwise(takewhile("--".__ne__, rest)):
            if word in options and _needs_value(options[word]) and following in options:
                raise click.UsageError(f"{word} needs a value, but {following} comes next.")
        return name, command, rest


def _needs_value(option: click.Option) -> bool:
    """A metavar in brackets, as in `--from-git [REF]`, marks a value that may be left out."""
    return not (option.is_flag or (option.metavar or "").startswith("["))


class Whole(click.ParamType[int]):
    """A whole number in a range. Click's own would print the range in every help text."""

    name = "integer"

    def __init__(self, least: int, most: float = float("inf")) -> None:
        self.least, self.most = least, most

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        number = click.INT.convert(value, param, ctx)
        if not self.least <= number <= self.most:
            bound = f"at least {self.least}" if number < self.least else f"at most {self.most}"
            self.fail(f"it must be {bound}.", param, ctx)
        return number
