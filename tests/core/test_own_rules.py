"""A user's own rule saves, loads, draws and replays like ours."""

import subprocess
import sys
from dataclasses import dataclass

import pytest
import torch

import adaptviz
from adaptviz import DACT, Confidence, InputError, Rule, Trace
from adaptviz.core import storage
from adaptviz.figures.trace_charts import step_charts
from adaptviz.halting import RULES, StoredRule

LOGITS = torch.tensor([[0.0, 1], [0, 2], [0, 3], [9, 0]])
GATES = torch.tensor([1.0, -9, 0, 0])


def lead(self, carry, logits, gate, n, last):
    gap = logits[:, 1] - logits[:, 0]
    return {"answer": logits.softmax(-1), "gap": gap, "stop": gap >= self.gaps[0]}


def as_dataclass():
    @dataclass(frozen=True)
    class Lead(Rule):
        name, label, color, gate_meaning = "lead", "My lead", "#123456", None
        gaps: tuple = (1,)
        advance = lead

    return Lead((2,))


def as_plain_class(name="plain"):
    class Lead(Rule):
        needs_gates, advance = False, lead

        def __init__(self, gap):
            self.gaps = (gap,)

    return type("Lead", (Lead,), {"name": name, "__module__": __name__})(2)


def under_our_name():
    return as_plain_class("margin")


def as_our_subclass():
    class Tight(DACT):
        def advance(self, *arguments):
            return super().advance(*arguments) | {"gap": arguments[2]}

    return Tight()


@pytest.fixture(params=[as_dataclass, as_plain_class, under_our_name, as_our_subclass])
def own(request):
    """The rule, and a function that forgets its class as another process would not know it."""
    before = dict(RULES)

    def forget():
        for name in RULES.keys() - before.keys():
            del RULES[name]

    yield request.param(), forget
    forget()


def test_it_comes_back_from_a_file(own):
    rule, _ = own
    back = Trace.load(Trace(LOGITS, GATES, rule=rule).to_bytes())
    assert (back.rule, type(back.rule), back.steps, back.answer) == (rule, type(rule), 2, "1")
    assert len(step_charts(back)) > 1 and RULES["margin"] is adaptviz.Margin and RULES["dact"] is DACT


def test_it_opens_where_its_class_is_not_defined(own):
    rule, forget = own
    content = Trace(LOGITS, GATES, rule=rule).to_bytes()
    forget()
    back = Trace.load(Trace.load(content).to_bytes())
    assert isinstance(back.rule, StoredRule) and (back.rule.label, back.rule.color) == (
        rule.label,
        rule.color,
    )
    assert (back.steps, back.answer) == (2, "1") and "gap" in adaptviz.figures.trace_figures(back)
    assert back.replace(rule=Confidence(threshold=0.95)).steps == 3
    assert back.replace(rule=Confidence()).replace(rule=back.rule).steps == 2
    with pytest.raises(InputError, match="define its class"):
        back.replace(logits=-LOGITS)


def test_it_stops_each_position_with_no_more_code(own):
    rule, _ = own
    trace = Trace(torch.stack([LOGITS, LOGITS], 1), GATES, rule=rule, positions="ab")
    assert Trace.load(trace.to_bytes()).position_steps == [2, 2]


def giving(entries, **declared):
    """A rule that adds `entries(carry, logits, n)` to a plain answer. It is kept out of `RULES`."""

    def advance(self, carry, logits, gate, n, last):
        return {"answer": logits.softmax(-1), "stop": n >= 2} | entries(carry, logits, n)

    rule = type(
        "Own", (Rule,), {"advance": advance, "needs_gates": False, "__module__": __name__, **declared}
    )
    del RULES["own"]
    return rule()


@pytest.mark.parametrize("logits", [LOGITS, torch.stack([LOGITS] * 3, 1)], ids=["plain", "positions"])
def test_it_may_carry_anything_and_work_in_place(logits):
    def entries(carry, logits, n):
        total = carry.get("total", logits[:, 0] * 0).add_(1)
        return {"total": total, "count": carry.get("count", 0) + 1, "seen": [*carry.get("seen", []), logits]}

    back = Trace.load(Trace(logits, rule=giving(entries, color="red")).to_bytes())
    assert back.curves["total"].view(4, -1)[:, 0].tolist() == [1, 2, 3, 4]
    assert (back.steps, back.rule.color) == (2, "#FF0000")


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (lambda carry, logits, n: {"answer": logits}, "^Own's advance must give probabilities"),
        (lambda carry, logits, n: {"answer": logits.argmax(-1)}, "rows, classes"),
        (lambda carry, logits, n: {"stop": logits[:, 0].sigmoid()}, "true or false"),
        (lambda carry, logits, n: {"table": torch.zeros(7)}, "first axis"),
        (lambda carry, logits, n: carry["absent"], r"test_own_rules.py, line \d+.*KeyError"),
    ],
)
def test_its_mistakes_are_named(entries, cause):
    with pytest.raises(InputError, match=cause):
        _ = Trace(LOGITS, rule=giving(entries)).steps


def test_an_evaluation_under_it_opens_in_a_process_that_does_not_know_it(tmp_path):
    rule = giving(lambda carry, logits, n: {"gap": logits[:, 1]})
    adaptviz.Evaluation.from_traces([Trace(LOGITS, rule=rule, label=1)] * 2).save(tmp_path / "a.parquet")
    program = (
        "import sys, adaptviz; e = adaptviz.Evaluation.load(sys.argv[1]); back = e.replay('fixed').replay(e.rule); "
        "print(back.mean_steps, back.accuracy, 'gap' in adaptviz.figures.trace_figures(back.trace(1)))"
    )
    said = subprocess.check_output([sys.executable, "-c", program, tmp_path / "a.parquet"], text=True)
    assert said.split() == ["2.0", "1.0", "True"]


def test_plain_rules_with_other_attributes_differ():
    rule = as_plain_class()
    assert rule == type(rule)(2) and rule != type(rule)(3)


def test_a_version_1_file_under_an_unknown_rule_opens_with_a_warning(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(storage.VERSIONS, "trace", 1)
        content = storage.pack("trace", {"rule": {"name": "gone", "k": 1}, "objects": []}, {"logits": LOGITS})
    trace = Trace.load(content)
    assert trace.steps == 4 and "gone" in trace.warnings[0]
