"""The ways in which work ends short of a result."""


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
