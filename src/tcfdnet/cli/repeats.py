"""The parser would let a second `--model` replace the first without a word."""

from itertools import takewhile
from typing import Any

from typer.core import TyperGroup

from tcfdnet.errors import TcfdnetError


class OneModel(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if sum(word.partition("=")[0] == "--model" for word in takewhile("--".__ne__, args)) > 1:
            raise TcfdnetError(
                "--model can be given only once. To score several, use: tcfdnet compare DATA MODEL MODEL"
            )
        return super().resolve_command(ctx, args)
