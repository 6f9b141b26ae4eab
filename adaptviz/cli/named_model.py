"""`--model`: the one place where a name may stand for a user's code."""

from pathlib import Path

from adaptviz.core.model import Model
from adaptviz.core.user_code import call_factory, names_code
from adaptviz.core.wrap import UNNAMED, wrap
from adaptviz.errors import InputError
from adaptviz.halting import Adaptive
from adaptviz.tasks.registry import load


def named_model(name: str, takes: str = "picture") -> Model:
    """What `adaptviz.load` gives, or for `file.py:factory` what `factory()` returns. An `Adaptive` `takes` that."""
    if not names_code(name):
        return load(name)
    model = call_factory(name)
    if isinstance(model, Adaptive):
        model = wrap(model, takes=takes)
    if not isinstance(model, Model):
        raise InputError(f"{name} returned {type(model).__name__}. It must return adaptviz.wrap(...).")
    if model.name == UNNAMED:
        model.name = Path(name).name
    return model
