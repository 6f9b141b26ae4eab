"""Whatever depends on the stop is picked at the stop."""

import pytest
from small_traces import board, plain

from adaptviz import DACT, Fixed, Trace
from adaptviz.core.remarks import Remark, Stop

REMARKS = [
    "always",
    Remark("early, at {step}", steps=range(1, 3)),
    Remark("{answer}, only {confidence}", below=0.7),
    Remark("a {yes}", answer="yes"),
    Remark("both", answer="no", steps=[2, 3]),
]


def at(trace, step):
    return trace.replace(rule=Fixed(threshold=step))


@pytest.mark.parametrize("kind", ["warnings", "notes"])
def test_each_stop_shows_its_own(kind):
    trace = Trace.load(plain(**{kind: REMARKS}).to_bytes())
    assert [getattr(at(trace, step), kind) for step in (1, 2, 3)] == [
        ["always", "early, at 1"],
        ["always", "early, at 2", "no, only 62%", "both"],
        ["always", "a {yes}"],
    ]
    assert getattr(at(trace, 2).replace(rule=DACT()), kind) == trace.to_json()[kind] == ["always", "a {yes}"]
    assert getattr(trace.replace(stop_at=1), kind) == ["always", "early, at 1"]


def test_wrong_positions_are_counted_where_it_stops():
    trace = board().replace(warnings=Remark("{wrong} wrong", wrong=True))
    assert (at(trace, 1).warnings, at(trace, 2).warnings) == (["2 wrong"], ["1 wrong"])
    assert trace.replace(label=[0, 1, 1, 1]).warnings == trace.replace(label=None).warnings == []


def test_adding_a_warning_freezes_none_of_the_others():
    trace = plain(warnings=REMARKS)
    more = trace.replace(warnings=[*trace.warnings, "mine"])
    assert more.warnings == ["always", "a {yes}", "mine"]
    assert at(more, 1).warnings == ["always", "mine", "early, at 1"]
    assert trace.replace(warnings=[]).warnings == []


def test_a_confidence_is_never_rounded_up_to_its_threshold():
    remark = Remark("{confidence}", below=0.5)
    assert [remark.at(Stop(1, "a", confidence, 0)) for confidence in (0.499, 0.5)] == ["49%", None]
    assert remark.at(Stop(1, "a", 0.208, 0)) == "21%"  # as the viewer's charts round it
