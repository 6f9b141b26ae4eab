"""The one error that users are meant to see."""


class InputError(ValueError):
    """Refused input. The message is one line that names the cause."""
