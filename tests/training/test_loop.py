import gzip
import json
import multiprocessing
from dataclasses import replace
from unittest.mock import Mock

import pandas as pd
import pytest
import torch
from serving import Files, serving
from torch.testing import assert_close

from adaptviz import InputError
from adaptviz.training import Objective, Options, Plan, TrainingLoop, hardware, train, train_recorded


@pytest.fixture
def attempt(tmp_path):
    """Trains a toy, and returns its weights, its curve and the batches that this process made."""

    def attempt(name="toy", *, dies_at=None, first_weights=0, **changes):
        torch.manual_seed(first_weights)
        network, seen = (
            torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.Dropout(0.1), torch.nn.Linear(64, 1)),
            [],
        )

        def batch(number, _):
            if number == dies_at:
                raise RuntimeError("killed")
            seen.append(number)
            return {"x": torch.randn(8, 64, generator=torch.Generator().manual_seed(number))}

        task = Objective(network, batch, lambda b, _: ((network(b["x"]) - b["x"][:, :1]).square().mean(), {}))
        options = replace(Options(runs=tmp_path, save_every=1e-9, accelerator="cpu"), **changes)
        plan = Plan(updates=20, batch_size=8, rate=0.02, bfloat16=False, averaging=0.5)
        record = train(name, task, plan, options)
        return network.state_dict(), record["curve"], seen

    return attempt


@pytest.mark.parametrize(("workers", "method"), [(0, "fork"), (2, "spawn"), (2, "forkserver")])
def test_a_killed_run_resumes_to_the_same_weights(attempt, tmp_path, monkeypatch, workers, method):
    whole, curve, _ = attempt("whole", save_every=30)
    monkeypatch.setattr(multiprocessing, "get_start_method", lambda allow_none: method)
    with pytest.raises(RuntimeError, match="killed"):
        attempt(dies_at=13, workers=workers)
    resumed, resumed_curve, seen = attempt(workers=workers)
    assert 10 < min(seen) <= 13 and resumed_curve == curve and curve[-1]["loss"] < curve[0]["loss"]
    assert_close(resumed, whole)
    assert len(pd.read_csv(next(tmp_path.glob("toy-*/curve.csv")))) == 10


@pytest.mark.parametrize("change", ["cost", "width", "first_weights", "data"])
def test_other_settings_start_a_new_run(attempt, tmp_path, change):
    with pytest.raises(RuntimeError, match="killed"):
        attempt(dies_at=4)
    assert attempt(save_every=30, **{change: tmp_path if change == "data" else 2})[2] == list(range(20))


@pytest.mark.parametrize("length", [0, 1, 100, -100])
def test_a_resume_file_cut_short_is_named(attempt, tmp_path, length):
    with pytest.raises(RuntimeError, match="killed"):
        attempt(dies_at=4)
    (path,) = tmp_path.glob("*/resume.safetensors")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=r"resume\.safetensors is damaged or cut short"):
        attempt()


def test_without_options_the_loop_can_be_left_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = torch.nn.Linear(1, 1)
    objective = Objective(network, lambda *_: {}, lambda *_: (network.bias.square().sum(), {}))
    loop = TrainingLoop("toy", objective, Plan(updates=50, batch_size=1, rate=0.01, optimizer="adamw"))
    losses = [figures["loss"] for _, figures in zip(range(5), loop, strict=False)]
    assert loop.updates == 5 and losses[-1] < losses[0] and not list(tmp_path.iterdir())


def test_the_small_loop_never_trains_on_the_rows_that_it_checks():
    slope, seen, checked = torch.zeros(1, requires_grad=True), set(), set()

    def loss(batch, _):
        (seen if torch.is_grad_enabled() else checked).update(batch["x"].tolist())
        return (slope * batch["x"] - 2 * batch["x"]).square().mean()

    recorded = {"x": torch.arange(40).half()}
    with torch.no_grad():
        record = train_recorded(
            [slope], recorded, loss, updates=200, batch_size=64, rate=0.1, check=lambda _: {}
        )
    assert (seen, checked) == (set(range(38)), {38, 39})
    assert slope.item() == pytest.approx(2, abs=0.01) and len(record["curve"]) == 10


def test_only_what_srun_started_counts_as_started(attempt, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "2")
    monkeypatch.setenv("SLURM_JOB_NAME", "job")
    assert attempt(save_every=30)[2] == list(range(20))
    monkeypatch.setattr("lightning.fabric.Fabric", fabric := Mock())
    launch = hardware._launch.__wrapped__
    launch("cpu", 2)
    assert not fabric.call_args.kwargs["plugins"].creates_processes_externally
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    monkeypatch.setenv("SLURM_NTASKS_PER_NODE", "2")
    launch("cpu", 2)
    assert fabric.call_args.kwargs["plugins"].creates_processes_externally
    with pytest.raises(InputError, match="--devices 2"):
        attempt()


@pytest.mark.skipif(torch.accelerator.is_available(), reason="needs a machine without a GPU")
@pytest.mark.parametrize("accelerator", ["gpu", "mps"])
def test_a_gpu_that_is_not_there(attempt, accelerator):
    with pytest.raises(InputError, match="finds no GPU"):
        attempt(accelerator=accelerator)


@pytest.fixture
def service(tmp_path, monkeypatch):
    """A stand-in for Weights & Biases. Yields the rows of history that it got, by run."""
    import wandb

    history = {}

    class Service(Files):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            request = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] else body)
            rows = request.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            for row in rows:
                history.setdefault(self.path.split("/")[-2], []).append(json.loads(row))
            name = (request.get("variables") or {}).get("name")
            run = {"id": "1", "name": name, "project": {"name": "p", "entity": {"name": "me"}}}
            data = {"viewer": {"id": "1", "entity": "me"}, "upsertBucket": {"bucket": run}}
            data["createRunFiles"] = {"runID": "1", "uploadHeaders": [], "files": []}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"data": data}).encode())

    with serving(tmp_path, Service) as url:
        settings = {"BASE_URL": url, "API_KEY": "0" * 40, "ERROR_REPORTING": "false", "SILENT": "true"}
        settings |= dict.fromkeys(("CONFIG_DIR", "CACHE_DIR", "DATA_DIR"), str(tmp_path))
        settings |= {"MODE": "online", "X_DISABLE_STATS": "true", "X_DISABLE_META": "true"}
        for name, value in settings.items():
            monkeypatch.setenv(f"WANDB_{name}", value)
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
        yield history
        wandb.teardown()


def test_each_model_logs_its_own_curve_to_weights_and_biases(attempt, service):
    curves = [attempt(name, wandb="p", save_every=30, first_weights=i)[1] for i, name in enumerate("ab")]
    assert [run[:2] for run in service] == ["a-", "b-"]
    for rows, curve in zip(service.values(), curves, strict=True):
        assert [row["loss"] for row in rows] == pytest.approx([point["loss"] for point in curve], abs=1e-4)


def test_weights_and_biases_without_a_key(attempt, service, monkeypatch):
    monkeypatch.delenv("WANDB_API_KEY")
    with pytest.raises(InputError, match="wandb login"):
        attempt(wandb="p")
