"""A stranger's model, task and rule, written with public names alone."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
import torch
from PIL import Image
from torch import nn

import adaptviz
from adaptviz import checkpoint
from adaptviz.halting import RULES, rule_to_json
from adaptviz.tasks import catalog, registry


class Net(nn.Module):
    max_steps = 4

    def __init__(self):
        super().__init__()
        self.head = nn.Linear(3, 2)

    def step(self, state, n):
        return state, {"logits": n * self.head(state)}


class Mine(adaptviz.CheckpointModel):
    kind, takes = "mine", ("array",)

    def start(self, perceptions, wordings):
        return torch.stack([perception.features for perception in perceptions])


@pytest.fixture
def saved(tmp_path):
    tasks = list(catalog.TASKS)
    adaptviz.register(
        adaptviz.Task(
            kind="mine",
            title="three numbers",
            architectures=("net",),
            build=lambda card, weights: Mine(card, checkpoint.restore(Net, card, weights)),
            first_choices={"mine": "Sorts numbers"},
        )
    )

    def saved(name, seed, **card):
        torch.manual_seed(seed)
        rule, path = rule_to_json(adaptviz.Confidence(threshold=0.7)), tmp_path / name
        card = adaptviz.Card(name=name, architecture="net", config={}, rule=rule, answers=["a", "b"], **card)
        checkpoint.save(path, card, Net().state_dict())
        return adaptviz.load(path)

    yield saved
    catalog.TASKS[:] = tasks


def test_a_registered_task_loads_its_checkpoints(saved):
    model, data = saved("mine", 0), torch.randn(9, 3)
    assert model.predict(data).steps == adaptviz.evaluate(model, data=data).table["steps"].tolist()
    assert registry.model_groups()[-1].first == {"mine": "Sorts numbers"}


def test_details_tell_weights_seeds_and_costs_apart(saved):
    def told(model):
        return [model.details()[key] for key in ("training", "series", "method", "seed")]

    first, second = saved("m-dact-0.5", 0, training=[{"seed": 0, "data": "D"}]), saved("m-dact-0.5-seed2", 1)
    assert told(first) == ["Last trained on D.", "m-dact-0.5", "m-dact", 0]
    assert told(second) == ["", "m-dact-0.5", "m-dact", 2]
    assert told(saved("m-3", 0, summary="So.", series="s", method="t")) == ["So.", "s", "t", None]
    assert (
        saved("renamed", 0).details()["weights"] == first.details()["weights"] != second.details()["weights"]
    )


def test_a_wrapped_network_is_known_by_its_weights():
    def weights(net):
        return adaptviz.wrap(lambda x: x, lambda s, n: net.step(s, n), steps=2, takes="array").details()[
            "weights"
        ]

    net = Net()
    changed = deepcopy(net)
    changed.head.bias.data[1] += 1e-4
    assert weights(net) == weights(deepcopy(net)) != weights(changed)


@pytest.mark.parametrize("rule", [adaptviz.Fixed(), adaptviz.DACT()], ids=repr)
def test_a_network_left_in_training_mode_answers_alike_in_all_threads(rule):
    torch.manual_seed(0)
    network = adaptviz.Adaptive([nn.Sequential(nn.Linear(64, 64), nn.Dropout())] * 8, nn.Linear(64, 3), rule)
    model, x = adaptviz.wrap(network, takes="array"), torch.randn(64)
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: model.ask(x).logits, range(40)))
    sys.setswitchinterval(interval)
    assert network.training and all(logits.equal(found[0]) for logits in found)


def test_a_threshold_rule_of_ones_own(saved):
    class Doubt(adaptviz.Threshold):
        thresholds = (0.4, 0.3, 0.2, 0.1)

        def signal(self, carry, y):
            return 1 - y.amax(-1)

        def fires(self, signal):
            return signal <= self.threshold

    try:
        model, data = saved("mine", 0), torch.randn(80, 3)
        result = adaptviz.evaluate(model, data=data)
        wanted = result.replay(adaptviz.Confidence(threshold=0.8)).table["steps"].tolist()
        assert result.replay(Doubt(threshold=0.2)).table["steps"].tolist() == wanted
        assert model.with_rule(Doubt(threshold=0.2)).predict(data).steps == wanted
        assert isinstance(adaptviz.calibrate(result, Doubt, risk=0.1), Doubt)
    finally:
        del RULES["doubt"]


def test_the_tasks_and_the_help_load_nothing_slow():
    code = "import sys, adaptviz.cli.arguments as a; a.parser().format_help(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "adaptviz.tasks.clevr" in loaded and not {"torch", "numpy", "streamlit"} & set(loaded)


def test_too_many_steps_are_refused_at_once():
    with pytest.raises(adaptviz.InputError, match="at most 256"):
        adaptviz.wrap(print, print, steps=100_000)


def test_each_example_has_its_own_key_and_a_new_rule_leaves_the_model_alone():
    model = adaptviz.wrap(print, print, steps=2)
    red, blue = (model.see(Image.new("RGB", (9, 9), color)) for color in ("red", "blue"))
    keys = [model.key(seen, model.read(text)) for seen in (red, blue, red) for text in ("a", "b")]
    assert len(set(keys)) == 4 and keys[:2] == keys[4:]
    assert model.with_rule(adaptviz.Margin()).rule != model.rule == adaptviz.Fixed()


@pytest.mark.parametrize(
    ("weight", "cause"),
    [(torch.full([2, 3], torch.nan), "not finite"), (torch.zeros(2, 4), "at head.weight")],
)
def test_weights_that_do_not_fit_are_refused(weight, cause):
    card = adaptviz.Card(name="n", architecture="net", config={})
    with pytest.raises(adaptviz.InputError, match=cause):
        checkpoint.restore(Net, card, Net().state_dict() | {"head.weight": weight})


def test_an_evaluated_array_comes_back_as_it_was_asked():
    def step(state, n):
        return state, {"logits": n * state, "gate_logits": torch.full([len(state)], n / 9)}

    model, x = (
        adaptviz.wrap(lambda x: x, step, steps=4, rule=adaptviz.DACT(), takes="array"),
        torch.tensor([[-1, 0.5]]),
    )
    kept, asked = adaptviz.evaluate(model, data=x).trace(0), model.ask(x[0])
    assert (kept.question, kept.notes, kept.key, kept.steps) == ("[-1, 0.5]", [], asked.key, asked.steps)
