"""Running a user's code, so that its errors read as theirs."""

import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adaptviz.errors import InputError

_NOT_THEIRS = (str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib")), "<frozen")


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """Around a call into it. The refusal names the user's innermost line, and has the error as its cause."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [(f.filename, f.lineno, f.line) for f in frames if not f.filename.startswith(_NOT_THEIRS)]
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno, (error.text or "").strip()))
        if isinstance(error, InputError) and not places:  # our own check of what it returned
            raise
        where = ""
        if places:
            file, line, code = places[-1]
            where = f" at {Path(file).name}, line {line}" + (f" ({code})" if code else "")
        cause = " ".join(str(error).split())[:400]
        raise InputError(f"Your code failed in {what}{where}: {type(error).__name__}: {cause}") from error
