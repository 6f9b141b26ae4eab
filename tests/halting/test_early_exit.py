"""Pooling the survivors of several batches changes no result, and saves calls."""

import pytest
import torch
from torch.testing import assert_close

from adaptviz import ACT, DACT, KL, Confidence, InputError, PonderNet
from adaptviz.halting.loop import EarlyExit, record, run_until_halt

LAST = 8


class Playback:
    """Plays back given steps. The sum of its words, a ragged entry, shifts the gate."""

    max_steps = LAST

    def __init__(self, **attributes):
        self.sizes = []
        vars(self).update(attributes)

    def step(self, state, n):
        self.sizes.append(len(state["words"]))
        logits, gates = state["steps"]
        shift = (state["words"] - 1).sum(1).view(-1, *[1] * (gates.ndim - 2))
        return state, {"logits": logits[:, n - 1], "gate_logits": gates[:, n - 1] + shift}


def pool(model, states, rule):
    loop = EarlyExit(model, rule)
    return [*(stopped for state in states for stopped in loop.add(state)), *loop.finish()]


def batches(positions=()):
    torch.manual_seed(0)
    return [
        {
            "steps": (3 * torch.randn(size, LAST, *positions, 3), 2 * torch.randn(size, LAST, *positions)),
            "words": 1 + torch.randn(size, 2 + number % 3) / 4,
        }
        for number, size in enumerate([32] * 11 + [5])
    ]


@pytest.mark.parametrize("rule", [DACT(), ACT(), PonderNet(), Confidence(), KL(threshold=1)], ids=repr)
@pytest.mark.parametrize("positions", [(), (2,)], ids=str)
@pytest.mark.parametrize("padding", [{}, {"words": 1.0, "absent": 0.0}], ids=str)
@torch.no_grad()
def test_pooled_batches_stop_as_the_replay_does(rule, positions, padding):
    model, given = Playback(padding=padding), batches(positions)
    with torch.device("meta"):  # a tensor that is not made on the state's device would fail
        results = pool(model, given, rule)
    rows, steps, chances = map(torch.cat, zip(*(stopped[:3] for stopped in results), strict=True))
    assert_close(given, batches(positions), rtol=0, atol=0)
    assert sum(model.sizes) == steps.view(len(rows), -1).amax(1).sum() and max(model.sizes) == 32
    outputs = [record(model, state) for state in given]
    wanted = rule.replay(*(torch.cat([out[name] for out in outputs]) for name in ("logits", "gate_logits")))
    assert_close((steps[rows.argsort()], chances[rows.argsort()]), wanted[:2])


@torch.no_grad()
def test_a_state_that_is_reordered_in_place_gives_the_same_results():
    def results(**attributes):
        given = [state | {"twice": state["words"]} for state in batches()]
        return [stopped[:3] for stopped in pool(Playback(padding={"words": 1.0}, **attributes), given, ACT())]

    assert_close(results(in_place=True), results(), rtol=0, atol=0)


def test_pooling_saves_calls():
    pooled, apart = Playback(padding={"words": 1.0}), Playback()
    pool(pooled, batches(), PonderNet())
    for state in batches():
        run_until_halt(apart, state, PonderNet())
    assert len(pooled.sizes) < 0.6 * len(apart.sizes)


def test_a_state_that_is_not_batch_first_is_named():
    with pytest.raises(InputError, match="first axis"):
        run_until_halt(Playback(), batches()[0] | {"hidden": torch.zeros(1, 32, 4)}, PonderNet())


def test_a_tensor_that_is_kept_outside_the_state_is_named():
    state = batches()[0]

    class Outside(Playback):
        def step(self, _, n):
            return super().step(state, n)[1]["gate_logits"], super().step(state, n)[1]

    with pytest.raises(InputError, match="must hold all their tensors"):
        run_until_halt(Outside(), state, PonderNet())
