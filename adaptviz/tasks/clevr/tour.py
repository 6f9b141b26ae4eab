"""The app's tour. Its examples are picked by running the models, and its captions read from their traces."""

from collections.abc import Callable
from functools import cache

from adaptviz import Model, TourStop, Trace
from adaptviz.tasks.clevr.model import ClevrModel

DACT, ACT, PONDERNET = "clevr-dact", "clevr-act", "clevr-pondernet"


def _outcome(trace: Trace) -> str:
    return f"says “{trace.answer}” at step {trace.steps} of {trace.max_steps}"


@cache
def tour(load: Callable[[str], Model]) -> list[TourStop]:
    """Five stops, all about the first sample."""
    dact = load(DACT)
    assert isinstance(dact, ClevrModel)
    seen = dact.see(dact.samples()[0].picture or b"")
    traces = [dact.ask(seen, question) for question in dact.suggest(seen)]
    sound = [trace for trace in traces if not trace.warnings] or traces
    easy = min(sound[: 1 + len(sound) // 2], key=lambda trace: trace.steps)
    hard = max(reversed(sound), key=lambda trace: trace.steps)
    early = max(
        (t for t in sound if t.steps < t.max_steps), key=lambda t: (t is not hard, t.steps), default=easy
    )
    pairs = [(trace, load(ACT).ask(seen, trace.question)) for trace in sound]
    ours, theirs = max(pairs, key=lambda pair: abs(pair[0].steps - pair[1].steps))
    return [
        TourStop(
            "An easy question",
            {"model": DACT, "q": easy.question},
            f"The network {_outcome(easy)}, and the steps after that are saved. "
            "Drag the slider to see what each step reads, and where it looks.",
        ),
        TourStop(
            "A hard one",
            {"model": DACT, "q": hard.question},
            f"It {_outcome(hard)}, where the easy one took {easy.steps}. "
            "Nothing tells it when to stop: a gate, one number that it puts out at each step, decides.",
        ),
        TourStop(
            "Why DACT may stop",
            {"model": DACT, "q": early.question},
            "DACT, this network’s stopping rule, keeps a running answer, aₙ. The most that all later steps "
            f"could still change it is pₙ. It stops when that could no longer unseat the leader: here it {_outcome(early)}.",
        ),
        TourStop(
            "Where ACT differs",
            {"model": DACT, "versus": ACT, "q": ours.question},
            "ACT, the older rule, stops when its gates add up to one, whether or not the answer is safe. "
            f"DACT {_outcome(ours)}; ACT {_outcome(theirs)}.",
        ),
        TourStop(
            "PonderNet’s coins",
            {"model": PONDERNET, "q": hard.question},
            "PonderNet flips a coin at each step, weighted by its gate, so its stop is a matter of chance. "
            "Press Flip again for other coins. Compare shows these rules over thousands of questions.",
        ),
    ]
