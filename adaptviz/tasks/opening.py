"""Telling our files apart by their content."""

import json

from adaptviz.analysis import stored
from adaptviz.core import storage
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.core.training_run import TrainingRun
from adaptviz.errors import InputError
from adaptviz.tasks.registry import current_name, load


def shipped_evaluation(name: str) -> Evaluation | None:
    """The stored evaluation of the model that has or had this name, if there is one."""
    return stored.evaluation(current_name(name)) if current_name(name) in stored.evaluation_names() else None


def open_file(source: storage.Source) -> Trace | Evaluation | TrainingRun | Model:
    if storage.read_bytes(source, most=4).startswith(b"PAR1"):
        return Evaluation.load(source)  # which leaves the pictures on disk
    content = storage.read_bytes(source)
    try:
        kind = json.loads(storage.header_text(content) or "")["format"]
    except (ValueError, KeyError, TypeError) as error:
        cause = (
            "is empty"
            if not content
            else "is not an adaptviz trace, evaluation, training run or checkpoint, or is cut short"
        )
        raise InputError(f"This file {cause}.") from error
    if kind == "training run":
        return TrainingRun.load(source)  # which remembers a path, to follow it
    return load(content) if kind == "checkpoint" else Trace.load(content)
