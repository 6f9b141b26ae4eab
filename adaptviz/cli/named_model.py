"""`--model`: the one place where a name may stand for a user's code."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

from adaptviz.core.model import Model
from adaptviz.core.user_code import users_code
from adaptviz.core.wrap import UNNAMED, wrap
from adaptviz.errors import InputError
from adaptviz.halting import Adaptive
from adaptviz.tasks.registry import load


def named_model(name: str) -> Model:
    """What `adaptviz.load` gives, or for `file.py:factory` what `factory()` returns."""
    if not _names_code(name):
        return load(name)
    model = _call_factory(name)
    if isinstance(model, Adaptive):
        model = wrap(model)
    if not isinstance(model, Model):
        raise InputError(
            f"{name} returned {type(model).__name__}. It must return a model, such as adaptviz.wrap(...)."
        )
    if model.name == UNNAMED:
        model.name = Path(name).name
    return model


def _names_code(name: str) -> bool:
    """Whether this is `file.py:factory`, or that with the factory forgotten."""
    return name.endswith(".py") or name.rpartition(":")[0].endswith(".py")


def _call_factory(name: str) -> Any:
    """Run the file of `file.py:factory`, and return `factory()`."""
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
