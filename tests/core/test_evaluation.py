import gc
import pickle
import weakref
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import torch
from made_up import tabled
from PIL import Image

from adaptviz import ACT, DACT, Evaluation, InputError, PonderNet, Rule, Trace, mean_of
from adaptviz.analysis import stored
from adaptviz.core import evaluation_file, storage
from adaptviz.core.evaluation_builder import EvaluationBuilder
from adaptviz.core.evaluation_table import natural_key
from adaptviz.halting import KL, RULES, Confidence, Entropy, Fixed, Margin, Patience, Signal

THRESHOLDS = [
    Confidence(threshold=0.9996),
    Entropy(threshold=0.0004),
    Margin(threshold=0.97531),
    KL(threshold=0.3),
    Patience(),
    Fixed(threshold=4),
    Signal(signal="q", threshold=0.5),
]


def made(count=24, rule=DACT(), positions=0, **more):  # noqa: B008
    """Traces that differ in their steps, their answers and their positions."""
    rng = torch.Generator().manual_seed(0)
    for i in range(count):
        steps, classes, places = 3 + i % 4, 3 + i % 2, [positions + i % 2] if positions else []
        yield Trace(
            6 * torch.randn(steps, *places, classes, generator=rng),
            3 * torch.randn(steps, *places, generator=rng) if rule.needs_gates else None,
            rule=rule,
            answers=list("abcdef")[i % 3 :][:classes],
            signals={"q": torch.randn(steps, generator=rng)},
            positions=[f"t{p}" for p in range(*places)] if places else None,
            label=[-100, *[i % 3] * (places[0] - 1)] if places else np.int64(i % 3),
            group=np.int64(4 + 6 * (i % 2)),
            costs=[1.0 + i] * steps,
            fixed_cost=7,
            **more,
        )


def assert_agrees(result, traces):
    assert result.table["steps"].tolist() == [t.steps for t in traces]
    assert result.table["prediction"].tolist() == [t.answer for t in traces]
    assert result.right.tolist() == [t.right for t in traces]
    assert result.spent == pytest.approx([t.cost for t in traces])
    if traces[0].positions:
        assert result.positions["steps"].tolist() == [n for t in traces for n in t.position_steps]
        assert result.positions["prediction"].tolist() == [a for t in traces for a in t.position_answers]


@pytest.mark.parametrize("more", [{}, {"positions": 3}, {"positions": 3, "answer_at": -1}], ids=str)
def test_replay_gives_what_the_traces_give(more):
    traces = list(made(**more))
    result = Evaluation.load(Evaluation.from_traces(iter(traces), keep="signals").to_bytes())
    assert result.max_steps == 6 and not result.has_traces
    assert_agrees(result, traces)
    together = [replace(rule, together=True) for rule in THRESHOLDS[:2]] if more else []
    for rule in (*THRESHOLDS, *together, DACT(bound="tight", cost=1), DACT()):
        result = result.replay(rule)  # each on the one before, which must leave no mark
        assert_agrees(result, [trace.replace(rule=rule) for trace in traces])


@pytest.mark.parametrize(
    ("own", "other"), [(ACT(), ACT(epsilon=0.4)), (PonderNet(), PonderNet(seed=5))], ids=repr
)
def test_any_rule_replays_on_kept_traces_and_is_refused_without(own, other):
    traces = list(made(rule=own))
    result = Evaluation.from_traces(traces, keep="logits")
    assert_agrees(result.replay(other), [trace.replace(rule=other) for trace in traces])
    assert_agrees(result.keeping("rounded").oracle().replay(own), traces)
    with pytest.raises(InputError, match="kept neither"):
        result.keeping("signals").replay(other)
    with pytest.raises(InputError, match="misread"):
        result.replay(DACT())


def test_a_users_rule_opens_where_it_is_not_defined():
    @dataclass(frozen=True, kw_only=True)
    class AtStep(Rule):
        gate_meaning = None
        at: int

        def advance(self, carry, logits, gate, n, last):
            return {"answer": logits.softmax(-1), "stop": torch.full([len(logits)], n == self.at)}

    result = Evaluation.from_traces(made(4, AtStep(at=2)))
    assert result.replay(AtStep(at=3)).mean_steps == 3
    del RULES["atstep"]
    back = Evaluation.load(result.to_bytes())
    assert (back.rule.label, back.trace(1).steps, back.replay(Fixed()).replay(back.rule).mean_steps) == (
        "AtStep",
        2,
        2,
    )


def test_thousandths_give_the_exact_stops_or_a_refusal():
    exact = Evaluation.from_traces(made(), keep="signals")
    for rounded in (
        Evaluation.load(exact.keeping("rounded").to_bytes()),
        Evaluation.from_traces(made(), keep="rounded"),
    ):
        for rule in (Confidence(threshold=0.999), Confidence(threshold=0.50001), Entropy(threshold=0.001)):
            pd.testing.assert_frame_equal(rounded.replay(rule).table, exact.replay(rule).table)
        for rule, nearest in zip(THRESHOLDS, ("0.999", "0.001"), strict=False):
            with pytest.raises(InputError, match=f"too coarse.*Use {nearest}"):
                rounded.replay(rule)


def test_a_shipped_result_returns_to_its_own_rule():
    result = stored.evaluation("clevr-dact")
    pd.testing.assert_frame_equal(result.replay(Fixed(threshold=1)).replay(DACT()).table, result.table)


def with_picture(i):
    rng = np.random.default_rng(i // 2)
    return Trace(
        rng.normal(size=(3, 2)) + i,
        question=f"is {i}",
        words=["is", str(i)],
        word_attention=rng.random((3, 2)),
        picture=rng.integers(0, 255, (40, 60, 3), np.uint8),
        image_attention=rng.random((3, 2, 3)),
    )


def test_examples_come_back_whole_and_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation_file, "_GROUP_BYTES", 10_000)
    path = tmp_path / "mine.parquet"
    Evaluation.from_traces(map(with_picture, range(9))).save(path)
    assert pq.read_table(path)["picture"].null_count == 4  # pairs of examples share a picture
    groups, read = [], pq.ParquetFile.read_row_group
    monkeypatch.setattr(pq.ParquetFile, "read_row_group", lambda *a: groups.append(a[1:]) or read(*a))
    result = Evaluation.load(path)
    assert not groups and result.trace(-1).question == "is 8" and len(groups) == 2
    result.select(np.arange(9) % 2).save(path)  # over the file that it reads from
    for same in (Evaluation.load(path), pickle.loads(pickle.dumps(result.select(np.arange(9) % 2)))):
        for row in range(4):
            back, wanted = same.trace(row), with_picture(2 * row + 1)
            assert back.to_json() == wanted.to_json() and back.picture == wanted.picture
    light = result.keeping("logits").trace(3)
    assert light.picture is light.image_attention is None and light.logits.equal(with_picture(3).logits)


def test_a_generators_traces_and_pictures_are_let_go():
    seen = []

    def traces():
        for i in range(6):
            gc.collect(1)
            assert sum(ref() is not None for ref in seen) <= 1
            trace = with_picture(i)
            seen.append(weakref.ref(trace.picture.image))
            yield trace

    assert Evaluation.from_traces(traces()).trace(0).picture.size == (60, 40)


def test_an_example_comes_back_under_the_rule_replayed():
    result = Evaluation.from_traces(made(8))
    for replayed in (result.replay(Confidence()), result.oracle(), result.oracle().replay("dact")):
        assert_agrees(replayed, [replayed.trace(i) for i in range(8)])


def test_the_oracle_stops_where_the_answer_stays_right():
    guesses = {2: [0, 1, 1, 1], 4: [1, 1, 0, 1], 3: [1, 1, 0]}
    traces = [Trace(5 * torch.eye(2)[row], label=1) for row in guesses.values()]
    assert Evaluation.from_traces(traces).oracle().table["steps"].tolist() == list(guesses)


def test_batches_out_of_order_equal_their_traces():
    logits, gates, builder = 4 * torch.randn(6, 5, 3), torch.randn(6, 5), EvaluationBuilder()
    for rows in ([4, 1, 3], [5, 0, 2]):
        outputs = {"logits": logits[rows], "gate_logits": gates[rows], "q": -gates[rows]}
        given = {
            "model": "m",
            "rule": PonderNet(),
            "answers": "xyz",
            "keys": torch.tensor(rows),
            "places": rows,
        }
        builder.add_batch([{"answer": "x", "family": i} for i in rows], outputs, **given)
    result = Evaluation.load(Evaluation.from_builder(builder).with_costs([2] * 5, 1).to_bytes())
    traces = [result.trace(i) for i in range(6)]
    assert all(t.logits.equal(logits[i]) and t.signals["q"].equal(-gates[i]) for i, t in enumerate(traces))
    assert [t.group for t in traces] == list("012345")
    for rule in (PonderNet(), PonderNet(decide="median"), *THRESHOLDS):
        assert_agrees(result.replay(rule), [trace.replace(rule=rule) for trace in traces])


def test_positions_keep_their_example_through_order_and_selection():
    traces, builder = list(made(5, positions=2)), EvaluationBuilder()
    for i in (3, 0, 4, 2, 1):
        builder.add(traces[i], place=i)
    part = Evaluation.load(Evaluation.from_builder(builder).select([0, 1, 0, 1, 1]).to_bytes())
    wanted = [traces[i].replace(rule=Patience()) for i in (1, 3, 4)]
    assert_agrees(part.replay(Patience()), wanted)
    assert part.trace(1).logits.equal(traces[3].logits)


def test_a_large_vocabulary_replays_exactly():
    logits = 3 * torch.randn(4, 5, 3, 200, generator=torch.Generator().manual_seed(0))
    details = {"positions": list("abc"), "label": [7, -100, 9], "costs": [1] * 5}
    result = Evaluation.from_traces(Trace.leading(each, keep=2, **details) for each in logits)
    for rule in (Entropy(threshold=0.4), Confidence(threshold=0.4), Patience()):
        assert_agrees(result.replay(rule), [Trace(each, rule=rule, **details) for each in logits])


def test_numbers_in_names_are_in_natural_order():
    assert Evaluation.from_traces(made(4)).families()["family"].tolist() == ["4", "10"]
    names = ["-3", "-1", "0.25", "0.5", "4", "10", "Depth 2", "depth 11", "easy"]
    assert sorted(set(names), key=natural_key) == names


def test_numpy_scalars_in_details_save():
    result = replace(
        Evaluation.from_traces(made(2)), details={"epoch": np.int64(3), "loss": torch.tensor(0.5)}
    )
    assert Evaluation.load(result.to_bytes()).details == {"epoch": 3, "loss": 0.5}


def test_what_could_not_be_opened_is_not_saved(tmp_path, monkeypatch):
    result = Evaluation.from_traces(made(4, positions=2))
    content = result.to_bytes()
    monkeypatch.setattr(evaluation_file, "MOST_CELLS", 60)
    Evaluation.load(result.to_bytes())
    monkeypatch.setattr(evaluation_file, "MOST_CELLS", 59)
    for attempt in (lambda: result.save(tmp_path / "a.parquet"), lambda: Evaluation.load(content)):
        with pytest.raises(InputError, match=r"60 cells.*limit of 59"):
            attempt()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: Evaluation.from_traces(iter([])), "at least one"),
        (lambda: Evaluation.from_traces([torch.zeros(2, 2)]), "is a Tensor"),
        (lambda: Evaluation.from_traces(next(made(1))), "list or generator"),
        (lambda: Evaluation.from_traces([*made(1), *made(1, ACT())]), "one rule"),
        (lambda: Evaluation.from_traces([*made(1), *made(1, positions=2)]), "positions"),
        (lambda: Evaluation.from_traces(made(1), keep="most"), "keep is one of"),
        (lambda: Evaluation.from_traces(made(1), keep="stops").oracle(), "only where each example stopped"),
        (
            lambda: Evaluation.from_traces(made(1), keep="stops").replay(Fixed()),
            "only where each example stopped",
        ),
        (lambda: Evaluation.from_traces(made(1), keep="signals").trace(0), "kept no traces"),
        (lambda: Evaluation.from_traces(made(2)).trace(2), "from 0 to 1"),
        (lambda: Evaluation.load("no/such.parquet"), "Cannot read"),
        (lambda: Evaluation.load(Evaluation.from_traces(made(1)).to_bytes()[:-40]), "cut short"),
        (lambda: Evaluation.load(pd.DataFrame({"a": [1]}).to_parquet()), "no adaptviz header"),
    ],
)
def test_a_refusal_names_its_cause(attempt, cause):
    with pytest.raises(InputError, match=cause):
        attempt()


def test_a_newer_version_is_named(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(storage.VERSIONS, "evaluation", 7)
        newer = Evaluation.from_traces(made(1)).to_bytes()
    with pytest.raises(InputError, match="version 7"):
        Evaluation.load(newer)


def test_wilson_interval_by_hand():
    found = mean_of([1] * 800 + [0] * 200, kind="share")
    assert (found.low, found.high) == pytest.approx((0.7741, 0.8236), abs=1e-4)


def guessing(*guesses, **more):
    """A trace whose steps guess these classes. With a text for each step, a position a digit."""
    classes = torch.tensor([[int(digit) for digit in g] if isinstance(g, str) else g for g in guesses])
    return Trace(9.0 * torch.nn.functional.one_hot(classes, 3), **{"rule": Fixed(threshold=2)} | more)


@pytest.mark.parametrize("keep", ["all", "rounded", "stops"])
def test_where_answers_settle_and_whether_the_stop_agrees(keep):
    traces = [guessing(0, 0, 0, 0), guessing(1, 0, 1, 1), guessing(2, 1, 1), guessing(0, 1, 0, 1)]
    result = Evaluation.load(Evaluation.from_traces(traces).keeping(keep).to_bytes())
    assert result.table["settles"].tolist() == [1, 3, 2, 4] and result.agreement == 0.75
    assert (result.accuracy, result.scoring) == (None, "")


def test_without_labels_the_oracle_stops_where_answers_settle():
    boards = [guessing("00", "10", "12", "12", grid=(1, 2)), guessing("01", "11", "11", "11", grid=(1, 2))]
    result = Evaluation.from_traces(boards)
    assert result.oracle().table["steps"].tolist() == result.table["settles"].tolist() == [3, 2]
    assert (result.agreement, result.oracle().agreement) == (0.5, 1)


def asked(*examples):
    """Each example is a question, the shade of its picture or None, and a label."""
    return Evaluation.from_traces(
        guessing(0, 1, question=question, picture=shade and Image.new("L", (8, 8), shade), label=label)
        for question, shade, label in examples
    )


def test_an_example_is_its_picture_and_its_question():
    first = asked(("a", 1, 0), ("b", 1, 0), ("a", 2, 0), ("a", 2, 0), ("c", None, 0), ("c", None, 0))
    second = Evaluation.load(asked(("a", 2, None), ("a", 3, None), ("b", 1, None)).to_bytes())
    assert first.ids.is_unique and pd.factorize(first.clusters)[0].tolist() == [0, 0, 1, 1, 2, 2]
    assert pd.Index(first.ids).get_indexer(second.ids).tolist() == [2, -1, 1]
    blanked = Evaluation.load(replace(first, table=first.table.assign(question=None)).to_bytes())
    assert blanked.ids.tolist() == first.ids.tolist()


@pytest.mark.parametrize("question", ["", "Which digit?"])
def test_unrecorded_inputs_are_the_same_only_in_the_same_list_of_labels(question):
    first, again, other = (
        asked(*[(question, None, n) for n in labels]) for labels in ([0, 1], [0, 1], [0, 2])
    )
    assert first.ids.tolist() == again.ids.tolist() and not first.ids.isin(other.ids).any()
    assert first.clusters.is_unique and first.select([False, True]).ids.tolist() == [first.ids[1]]


def test_pictures_of_one_name_are_two_examples_if_their_scenes_differ():
    first, second = (tabled([1], image=["a.png"], scene=[scene]) for scene in ("cube", "ball"))
    assert first.ids[0] != second.ids[0]


def test_the_correlation_with_length_is_of_ranks():
    assert tabled([1, 2, 12], program_length=[1, 2, 3]).length_correlation() == pytest.approx(1)
