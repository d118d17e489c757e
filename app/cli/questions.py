"""A service's questions: asked on a terminal, and elsewhere printed with the flags that answer them."""

import shlex
import sys
from collections.abc import Iterable

from app.cli.common import tell
from app.faults import Choice, Fault, located, unanswered


def _flags(choice: Choice) -> list[str]:
    flag = f"--{choice.parameter.replace('_', '-')}"
    return [flag] if choice.value == "true" else [flag, choice.value]


def print_questions(asked: Iterable[Fault]) -> None:
    for each in unanswered(asked):
        tell(f"Question: {located(each)}")
        for choice in each.choices:
            tell(f"  {shlex.join(_flags(choice))}  {choice.label}")


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(asked: Iterable[Fault]) -> list[str]:
    """The flags for the answers. None at all if one is not given."""
    chosen: list[Choice] = []
    for each in unanswered(asked):
        if any(choice in chosen for choice in each.choices):
            continue
        tell(located(each))
        numbered = {str(n): choice for n, choice in enumerate(each.choices, start=1)}
        for number, choice in numbered.items():
            tell(f"  {number}. {choice.label}")
        answer = "?"
        while answer not in numbered:
            print("Which number? Enter alone stops: ", end="", file=sys.stderr, flush=True)
            if not (answer := sys.stdin.readline().strip()):
                return []
        chosen.append(numbered[answer])
    return [flag for choice in chosen for flag in _flags(choice)]
