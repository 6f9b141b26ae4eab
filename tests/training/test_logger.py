"""Halting over training."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch
from conftest import write_mnist
from torch import nn
from torch.testing import assert_close

from adaptviz import (
    ACT,
    DACT,
    Adaptive,
    Confidence,
    InputError,
    PonderNet,
    Signal,
    TrainingLogger,
    TrainingRun,
)
from adaptviz.analysis import stored
from adaptviz.cli.app_inputs import read_inputs
from adaptviz.core import storage
from adaptviz.ui.opened import CommandLine

X = torch.randn(40, 4, generator=torch.Generator().manual_seed(0))
LABELS, GROUPS = (X[:, 0] > 0).long(), (X[:, 0].abs() > 0.7).long()


def network(rule=None):
    torch.manual_seed(0)
    return Adaptive(
        [nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.1))] * 4, nn.Linear(4, 3), rule or DACT(cost=0.1)
    )


def train(model, updates, log=None):
    optimizer, losses = torch.optim.Adam(model.parameters(), 0.05), []
    for _ in range(updates):
        optimizer.zero_grad()
        (loss := model.loss(X, LABELS)).backward()
        optimizer.step()
        losses.append(loss.item())
        if log:
            log.step(loss=loss)
    return losses


def test_a_plain_loop_is_recorded_and_not_disturbed(tmp_path):
    model = network()
    with TrainingLogger(tmp_path / "a.run", model, X, LABELS, GROUPS, every=10) as log:
        losses = train(model, 25, log)
    assert losses == train(network(), 25)
    run = TrainingRun.load(tmp_path / "a.run")
    assert (run.model, run.rule, run.updates.tolist()) == ("a", model.rule, [0, 10, 20, 25])
    assert run.terms["loss"][0].isnan() and run.terms["loss"][3] == pytest.approx(sum(losses[20:]) / 5)
    with torch.no_grad():
        (steps, chances), gates = model.eval().predict(X), model(X)[1].sigmoid()
        assert_close(
            run.terms["probe: answer loss"][3] + run.terms["probe: halting penalty"][3], model.loss(X, LABELS)
        )
    assert_close(run.terms["probe: halting penalty"][3], 0.1 * gates.cumprod(1).sum(1).mean())
    assert_close(run.gates[3, :, 1], gates.quantile(0.5, 0))
    assert run.accuracy[3] == (chances.argmax(1) == LABELS).float().mean() > run.accuracy[0]
    hard = steps[GROUPS == 0]
    assert_close(run.stops()[3, run.groups.index("0")], hard.bincount(minlength=5)[1:] / len(hard))


@pytest.mark.parametrize("rule", [DACT(), PonderNet(), Confidence(threshold=0.6)])
@pytest.mark.parametrize("shape", [(40,), (8, 5)], ids=["one answer", "positions"])
def test_the_last_record_is_an_evaluation_with_or_without_its_outputs(tmp_path, rule, shape):
    model, groups = network(rule), GROUPS[: shape[0]]
    labels = LABELS.view(shape).index_fill(0, torch.tensor([0]), -100).index_fill(-1, torch.tensor([1]), -100)
    with TrainingLogger(tmp_path / "a.run", model, X.view(*shape, 4), labels, groups) as log:
        train(model, 5, log)
    run = TrainingRun.load(tmp_path / "a.run")
    for result in (run.evaluation(), replace(run, outputs={}).evaluation()):
        assert result.table["steps"].tolist() == run.steps[-1].amax(1).tolist()
        assert result.right.fillna(False).tolist() == (run.right[-1] == 1).tolist()
        assert sorted(map(str, result.families()["family"])) == run.groups
    assert run.evaluation().trace(2).steps == run.steps[-1, 2].max() and not run.only([0]).outputs


def test_a_resumed_run_goes_on_and_another_file_is_left_alone(tmp_path):
    model = network()
    with TrainingLogger(tmp_path / "a.run", model, X, LABELS, every=2) as log:
        train(model, 6, log)
    log = TrainingLogger(tmp_path / "a.run", model, X, LABELS, every=2)
    log.updates = 3
    train(model, 2, log)
    log.close()
    assert TrainingRun.load(tmp_path / "a.run").updates.tolist() == [0, 2, 4, 5]
    (tmp_path / "weights.pt").write_text("precious")
    with pytest.raises(InputError, match="in the way"):
        TrainingLogger(tmp_path / "weights.pt", model, X).record()
    assert (tmp_path / "weights.pt").read_text() == "precious"


def test_positions_without_labels_or_gates_and_a_diverged_network(tmp_path):
    model = network(Confidence())
    log = TrainingLogger(tmp_path / "a.run", model, X.view(8, 5, 4))
    assert log.record().steps.shape == (1, 8, 5) and log.run.accuracy.isnan().all()
    model, log = (model := network(ACT())), TrainingLogger(tmp_path / "b.run", model, X, LABELS)
    nn.init.constant_(model.heads[0].bias, torch.nan)
    assert log.record().terms["probe: not a number"] == 1 and log.run.accuracy == 0


def test_any_module_with_a_signal_and_groups_in_natural_order(tmp_path):
    def forward(x):
        return {"logits": x[:, :, None].half(), "signals": {"q": x}, "hidden": x.T, "note": "text"}

    rule, groups = Signal(signal="q"), (10 - 6.0 * GROUPS).numpy()
    run = TrainingLogger(
        tmp_path / "a.run", nn.Identity(), X, LABELS.bool(), groups, rule=rule, forward=forward
    ).record()
    assert run.groups == ["4", "10"] and run.gates.isnan().all() and run.step_accuracy[0, 0] == 1
    assert (run.steps[0, :, 0] == 1).equal(X[:, 0] >= 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"forward": lambda x: (torch.zeros(3, 40, 2), torch.zeros(3, 40))}, "batch first"),
        ({"probe": torch.utils.data.DataLoader(X)}, "one batch"),
        ({"every": "epoch"}, "whole number"),
        ({"groups": "ab"}, "2 values for 40"),
    ],
)
def test_what_cannot_be_logged_is_named(tmp_path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        TrainingLogger(tmp_path / "a.run", network(), **{"probe": X} | arguments).record()


def test_a_damaged_run_is_named(tmp_path):
    header, tensors = storage.unpack(
        "training run", TrainingLogger(tmp_path / "a.run", network(), X).record().to_bytes()
    )
    with pytest.raises(InputError, match="damaged"):
        TrainingRun.load(storage.pack("training run", header, tensors | {"steps": 9 * tensors["steps"]}))


@pytest.mark.parametrize("rule", [PonderNet(), PonderNet(decide="median"), ACT(), DACT(), Signal(signal="q")])
def test_a_gate_or_signal_that_is_not_a_number_is_named_and_never_right(tmp_path, rule):
    gates = torch.zeros(40, 3).index_fill(0, torch.arange(10), torch.nan)
    logits = 9 * nn.functional.one_hot(LABELS)[:, None].expand(-1, 3, -1).float()

    def forward(_):
        return {"logits": logits, "gate_logits": gates, "q": gates}

    run = TrainingLogger(tmp_path / "a.run", nn.Identity(), X, LABELS, rule=rule, forward=forward).record()
    assert (run.terms["probe: not a number"].item(), run.accuracy.item()) == (0.25, 0.75)


def test_a_long_run_is_appended_to_and_opens_at_any_moment(tmp_path, monkeypatch):
    written, write, path = [], Path.write_bytes, tmp_path / "a.run"
    monkeypatch.setattr(Path, "write_bytes", lambda path, content: written.append(write(path, content)))
    log = TrainingLogger(path, network(), X, LABELS, every=1)
    for update in range(200):
        log.step(count=update)
    assert sum(written) < 20 * len(log.run.to_bytes())  # 100 times, if each record wrote it all
    assert TrainingRun.load(path).terms["count"].tolist() == list(range(200))
    for cut in (1, 500):
        assert TrainingRun.load(path.read_bytes()[:-cut]).updates[-1] == 199
    log.close()
    assert storage.unpack("training run", path)[1]["updates"].tolist() == list(range(1, 201))


@pytest.mark.parametrize("precision", ["32-true", "bf16-true"])
def test_as_a_lightning_callback(tmp_path, precision):
    from lightning.pytorch import LightningModule, Trainer

    class Module(LightningModule):
        def __init__(self):
            super().__init__()
            self.network = network().eval()

        def training_step(self, batch, number):
            self.log("number", float(number))
            return 0 * self.network.loss(X.to(self.dtype), LABELS) + number

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.0)

    module = Module()
    log = TrainingLogger(tmp_path / "a.run", module.network, X, LABELS, every=2)
    quiet = dict.fromkeys(
        ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False
    )
    trainer = Trainer(
        max_steps=5,
        accumulate_grad_batches=2,
        accelerator="cpu",
        precision=precision,
        callbacks=[log.callback()],
        **quiet,
    )
    trainer.fit(module, torch.utils.data.DataLoader(range(6)))
    run = TrainingRun.load(tmp_path / "a.run")
    assert run.updates.tolist() == [0, 2, 4, 5]
    assert run.terms["loss"][1:].tolist() == run.terms["number"][1:].tolist() == [1.5, 2.5, 2.5]


def test_the_shipped_runs_are_made_by_a_command_and_open_from_a_folder(tmp_path, run):
    write_mnist(tmp_path / "mnist")
    assert run("study", "training", "--data", tmp_path / "mnist", "--out", tmp_path, "--scale", 0.001)[0] == 0
    read_inputs(opened := CommandLine(), [], [tmp_path / "results"])
    assert {name: (one.rule, one.updates.tolist()) for name, one in opened.things.items()} == {
        f"{name}.run": (one.rule, [0, 1, 2]) for name, one in stored.training_runs().items()
    }
