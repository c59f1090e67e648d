"""The ways in which work ends short of a result."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """The user's input or settings were refused. The message names the cause and the remedy."""


class StorageError(Exception):
    """The home could not be read or written. The message names the cause and the remedy."""


class Skip(Exception):
    """The work does not apply to these prices. The message is the reason that users see."""


def describe(error: BaseException) -> str:
    """One line that tells a user why a piece of work failed."""
    text = " ".join(str(error).split())
    if isinstance(error, InputError | StorageError | Skip):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likely one, or the choices."""
    choices = list(known)
    if close := get_close_matches(name, choices, n=1):
        return f"Did you mean {close[0]}?"
    more = f" and {len(choices) - 20} more" if len(choices) > 20 else ""
    return f"Choose from: {', '.join(choices[:20])}{more}." if choices else "There are none."
