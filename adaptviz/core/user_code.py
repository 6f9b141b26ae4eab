"""Running a user's code, so that its errors read as theirs."""

import importlib.util
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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


def names_code(name: str) -> bool:
    """Whether this is `file.py:factory`, or that with the factory forgotten."""
    return name.endswith(".py") or name.rpartition(":")[0].endswith(".py")


def call_factory(name: str) -> Any:
    """Run the file of `file.py:factory`, and return `factory()`. Only the command line may ask for this."""
    if name.endswith(".py"):
        raise InputError(f"Name the function that returns the model, as in {name}:build.")
    file, _, function = name.rpartition(":")
    path = Path(file).expanduser().resolve()
    spec = importlib.util.spec_from_file_location(f"user_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"There is no file {file}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:  # as `python file.py` would, so that it finds its neighbours
        sys.path.append(str(path.parent))
    with users_code(f"loading {path.name}"):
        spec.loader.exec_module(module)
    if not callable(factory := getattr(module, function, None)):
        raise InputError(f"{path.name} has no function named {function!r}.")
    with users_code(f"{function}()"):
        return factory()
