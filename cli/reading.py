"""The options that choose what is read from problem files."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from lqcert.formats.errors import COMMAND_LINE


def reading_options(command: Callable[..., int]) -> Callable[..., int]:
    """Add --use and --ignore. The command passes `use` and `ignore` on to `as_problem`."""

    @click.option(
        "--use", multiple=True, metavar="KEY=NAME,...", help="Read just these entries, as in A=Ad,C,W1=Qn."
    )
    @click.option("--ignore", multiple=True, metavar="NAME,...", help="Leave these entries out.")
    @wraps(command)
    def with_command_line(*arguments: Any, **options: Any) -> int:
        token = COMMAND_LINE.set(click.get_current_context().obj)
        try:
            return command(*arguments, **options)
        finally:
            COMMAND_LINE.reset(token)

    return with_command_line
