import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import adaptviz
from adaptviz import Evaluation, Fixed, InputError, Trace, count_costs, figures, savings
from adaptviz.analysis.operations import Ledger, OperationCounter


@torch.inference_mode()
def counted(run):
    with OperationCounter() as counting, Ledger(counting):
        run()
    return counting.get_total_flops()


def test_fused_kernels_count_as_much_as_their_plain_forms():
    q, k, x = torch.randn(2, 4, 5, 8), torch.randn(2, 4, 7, 8), torch.randn(2, 5, 16)
    assert (
        counted(lambda: F.scaled_dot_product_attention(q, k, k))
        == counted(lambda: (q @ k.mT).softmax(-1) @ k)
        > 0
    )
    for kind, gates in ((nn.LSTM, 4), (nn.GRU, 3)):
        network = kind(16, 6, num_layers=2, bidirectional=True, batch_first=True)
        by_hand = 2 * 10 * 2 * gates * 6 * ((16 + 6) + (12 + 6))
        assert counted(lambda: network(x)) == by_hand  # noqa: B023
    layer = nn.TransformerEncoderLayer(16, 4, 32, batch_first=True).eval()
    assert counted(lambda: layer(x)) == 2 * 10 * (4 * 16 * 16 + 2 * 16 * 32 + 2 * 5 * 16)
    assert counted(lambda: x[0] @ x[0, 0]) == 2 * 5 * 16


@pytest.mark.filterwarnings("ignore:.*(deprecated|quantize)")
def test_experts_bilinear_and_quantised_layers_are_counted():
    x, linear, bilinear = torch.randn(6, 16), nn.Linear(16, 8), nn.Bilinear(16, 16, 3)
    packed = torch.ao.quantization.quantize_dynamic(nn.Sequential(linear))
    experts, ends = torch.randn(2, 16, 8), torch.tensor([4, 6], dtype=torch.int32)
    assert (
        counted(lambda: packed(x)) == counted(lambda: F.grouped_mm(x, experts, offs=ends)) == 2 * 6 * 16 * 8
    )
    assert counted(lambda: bilinear(x, x)) == 2 * 6 * 3 * (16 * 16 + 16)


def test_cudnns_lstm_counts_as_the_processors():
    lstm, x = nn.LSTM(16, 6, num_layers=2), torch.randn(5, 2, 16)
    weights, state = [w.to("meta") for w in lstm.parameters()], torch.empty(2, 2, 6, device="meta")
    settings = 2, 6, 0, 2, False, 0.0, False, False, [], None
    run = partial(torch._cudnn_rnn, x.to("meta"), weights, 4, None, state, state, *settings)
    assert counted(run) == counted(lambda: lstm(x)) > 0


def reader(step):
    """Its state has a row of 8 for each token. A word has one, and one more for each z."""

    def start(_, questions):
        return torch.ones(len(questions), max(len(q.split()) + q.count("z") for q in questions), 8)

    return adaptviz.wrap(
        start,
        lambda x, n: (x := step(x), {"logits": x[:, 0].cumsum(-1)}),
        steps=2,
        rule=Fixed(),
        takes="question",
    )


def evaluated(model, questions, folder):
    (folder / "q.jsonl").write_text("\n".join(json.dumps({"question": q}) for q in questions))
    return adaptviz.evaluate(model, folder / "q.jsonl")


def test_what_cannot_be_counted_is_named(tmp_path):
    model = reader(lambda x: torch.fft.fft(x @ torch.eye(8)).real)
    with pytest.warns(UserWarning, match="leave out the operations in _fft"):
        count_costs(model, question="a b")
    result = evaluated(model, ["a b", "c"], tmp_path).replay(Fixed(threshold=1))
    assert "50% of the cost of the same network without exits, not counting the operations in _fft" in str(
        savings(result)
    )
    assert "not counting the operations in _fft" in str(adaptviz.estimate(result, "cost"))


def test_costs_follow_each_texts_length(tmp_path):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["a", "cat", "sat", "on", "zoo"], n)) for n in 1 + rng.geometric(0.08, 200)]
    tokens = np.array([len(text.split()) + text.count("z") for text in texts])
    result = evaluated(reader(lambda x: (x @ x.mT).softmax(-1) @ x @ torch.eye(8)), texts, tmp_path)
    by_hand = 2 * (4 * 8 * tokens**2 + 2 * 8 * 8 * tokens)
    assert result.mean_cost == pytest.approx(by_hand.mean(), rel=0.04)
    assert np.corrcoef(result.spent, by_hand)[0, 1] > 0.98 and "costs are counted on" in str(savings(result))


def test_a_saving_includes_perception_or_says_that_it_does_not(model, clevr_files):
    questions = clevr_files / "questions.json"
    given = savings(adaptviz.evaluate(model, questions, scenes=clevr_files / "scenes.json"))
    seen = savings(adaptviz.evaluate(model, questions, images=clevr_files / "images"))
    assert "without exits, not counting seeing the picture:" in str(given) and given.saved > 0.3
    assert "not counting" not in str(seen) and seen.saved < 0.05


def test_next_to_no_saving_is_not_called_a_loss():
    result = Evaluation.from_traces([Trace(torch.eye(3), rule=Fixed(), costs=[1000, 1000, 1000])])
    assert "costs the same as" in str(savings(replace(result, details={"head_costs": [1, 1, 1]})))


def small(classes):
    """Its step costs 2·8·8, its head 2·8·(classes + 1), and its start 2·3·8."""
    torch.manual_seed(0)
    embed, block, head = nn.Linear(3, 8), nn.Linear(8, 8), nn.Linear(8, classes + 1)
    bias = nn.Parameter(torch.zeros(1, 8))

    def step(x, n):
        x = block(x + nn.Identity()(bias[:1])).tanh()
        out = head(x)
        return x, {"logits": out[:, 1:], "gate_logits": out[:, 0]}

    def start(pictures, questions):
        return embed(torch.tensor([[len(q), 1.0, 2.0] for q in questions]))

    return adaptviz.wrap(start, step, steps=4, rule=adaptviz.ACT(), takes="question")


def test_a_users_steps_heads_and_start_by_hand():
    assert count_costs(small(3), question="a") == ([128 + 64] * 4, 48, [64] * 4)


def test_perception_is_a_fixed_cost(model, picture):
    costs = count_costs(model, picture, "Is there a cube?")
    assert costs.fixed > 20 * sum(costs.steps) > 0 and 0 < costs.heads[0] < costs.steps[0] / 2


@pytest.mark.parametrize(
    ("classes", "saved"),
    [(3, 1 - (48 + 3 * 192) / (48 + 4 * 128 + 64)), (99, 1 - (48 + 3 * 1728) / (48 + 4 * 128 + 1600))],
)
def test_a_large_head_can_cost_more_than_stopping_saves(classes, saved, tmp_path, run):
    (tmp_path / "q.jsonl").write_text("\n".join(json.dumps({"question": "a" * n}) for n in range(1, 13)))
    adaptviz.evaluate(small(classes), tmp_path / "q.jsonl").replay(Fixed(threshold=3)).save(
        tmp_path / "a.parquet"
    )
    result = Evaluation.load(tmp_path / "a.parquet")
    saving = savings(result)
    assert (saving.saved, saving.steps_saved) == pytest.approx((saved, 0.25)) and result.trace(
        0
    ).cost == saving.spent
    assert ("more than the same network without exits" in run("diagnose", tmp_path / "a.parquet")[1]) == (
        saved < 0
    )
    assert ("costs-more" in {finding.kind for finding in adaptviz.diagnose(result)}) == (saved < 0)


def test_cost_stands_in_for_steps_in_figures():
    traces = [Trace(torch.eye(3), rule=Fixed(threshold=2), label=1, costs=[1, 10, 100], fixed_cost=500)] * 2
    result = Evaluation.from_traces(traces)
    assert figures.accuracy_against_steps([result], cost=True).data[0].x == (511,)
    assert figures.halting_distributions([result], cost=True).data[0].x == (501, 511, 611)
    assert figures.step_heatmaps([result], cost=True).layout.xaxis.ticktext == ("501", "511", "611")
    assert max(max(mark.x) for mark in figures.rule_replay(result, cost=True).data) == 611
    assert "saves 33% of the steps, and 16% of the cost" in str(savings(result))
    with pytest.raises(InputError, match="no costs"):
        figures.accuracy_against_steps([Evaluation.from_traces([traces[0].replace(costs=None)])], cost=True)


def test_new_costs_forget_the_unit_and_the_heads_of_the_counted_ones(model, clevr_files):
    counted = adaptviz.evaluate(model, clevr_files / "questions.json", scenes=clevr_files / "scenes.json")
    assert savings(counted).unit == "FLOPs" and savings(counted).plain
    timed = savings(counted.with_costs([2] * 12, 6, "ms"))
    assert (timed.unit, timed.plain) == ("ms", None) and not savings(counted.with_costs([2] * 12)).unit
    assert timed.saved == pytest.approx(1 - (6 + 2 * counted.mean_steps) / 30)
