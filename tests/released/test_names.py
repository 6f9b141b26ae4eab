"""Every name that a released commit offered: of functions, members, arguments, flags, models and recipes."""

import inspect
from operator import attrgetter

import pytest
from stored import written_by

import adaptviz
from adaptviz.cli.arguments import parser
from adaptviz.core.trace_inputs import More
from adaptviz.tasks import registry
from adaptviz.tasks.opening import shipped_evaluation

FIRST, SECOND = (written_by(commit)[1] for commit in ("9161696", "1a9e99a"))


def takes(function, by_position, by_keyword):
    parameters = inspect.signature(function).parameters
    positional = [name for name, each in parameters.items() if each.kind == each.POSITIONAL_OR_KEYWORD]
    known = {*parameters, *(More.__annotations__ if function is adaptviz.Trace else ())}
    return positional[: len(by_position)] == by_position and known >= set(by_keyword)


def test_functions_members_and_arguments():
    found = {name: attrgetter(name)(adaptviz) for name in SECOND["surface"]}
    assert [name for name, then in SECOND["surface"].items() if then and not takes(found[name], *then)] == []


def test_flags():
    commands = next(action.choices for action in parser()._actions if action.metavar == "COMMAND")
    for name, flags in SECOND["flags"].items():
        assert set(flags) <= set(commands[name]._option_string_actions), name


@pytest.mark.parametrize("name", sorted({*FIRST["models"], *SECOND["models"]}))
def test_a_model(name):
    assert isinstance(adaptviz.load(name), adaptviz.Model)


def test_evaluations():
    for name in {*FIRST["evaluations"], *SECOND["evaluations"]}:
        assert shipped_evaluation(name).mean_steps >= 1


def test_recipes_and_studies():
    assert set(SECOND["recipes"]) <= {name for known in registry.recipes() for name in known}
    assert all(callable(registry.study(name)) for name in SECOND["studies"])
