"""What the viewer says in words. The page, the exported figures and the command line share it."""

import math
import re
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from adaptviz.chart import amount
from adaptviz.core.trace import Trace

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution

_BLANKS = str.maketrans({"\n": "↵", "\r": "↵", "\t": "⇥"})


class Heading(NamedTuple):
    """A panel's name in exports, its title, and the one line that explains it."""

    name: str
    title: str
    caption: str


AFTER = "After"
"""The title of a trace that a what-if has edited."""
OBJECTS = Heading("objects", "What it sees", "A wrong object here is an error of seeing, not of reasoning.")


class Headline(NamedTuple):
    """The answer, and how it came about."""

    answer: str
    detail: str
    warnings: list[str]
    """If there are any, they head the view, and the answer is given as a guess."""
    notes: list[str]
    lead: str = ""
    """Stands before an answer that is in doubt."""


def percent(share: float) -> str:
    """A probability, never rounded up to a certainty that the model does not have."""
    return ">99%" if share >= 0.995 else f"{math.floor(100 * share + 0.5)}%"


def readable(name: str) -> str:
    """A token or an answer, with the spaces at its ends and its line breaks made visible."""
    return re.sub(r"^ +| +$", lambda spaces: "␣" * len(spaces[0]), name.translate(_BLANKS)) or "∅"


def opening(text: str, most: int) -> str:
    """On one line, and cut with a sign after so many characters."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[:most]}…"


def headline(trace: Trace, stop: int | None = None) -> Headline:
    """`stop` tells it as it would be had a trace without positions stopped at that step."""
    ended = trace if stop is None else trace.replace(stop_at=stop)
    answer, lead, sure = readable(ended.answer), "", f"{percent(ended.confidence)} sure"
    if trace.positions and trace.answer_at is None:
        answer, sure = _all_positions(trace), f"least sure: {percent(trace.confidence)}"
    elif ended.warnings:  # a network can be sure of an answer that is in doubt, and that must not reassure
        lead, sure = "Its guess:", ""
    if trace.answer_at is not None:
        sure += f" at “{readable(trace.positions[trace.answer_at])}”"
        if len(set(trace.position_steps)) > 1:
            sure += f", step {trace.position_steps[trace.answer_at]}"
    parts = [sure.strip(), _stopping(ended, forced=trace.stop_at is not None)]
    if trace.rule.random and trace.stop_at is None and not trace.positions:
        expected = sum(n * chance for n, chance in enumerate(trace.curves["p"].tolist(), 1))
        parts.append(f"{expected:.1f} steps expected")
    if trace.costs is not None and ended.cost is not None:
        whole = trace.fixed_cost + float(trace.costs.double().sum())
        if whole:
            parts.append(f"cost {amount(ended.cost)} of {amount(whole)}")
    if isinstance(trace.label, str):
        parts.append("right" if ended.right else f"should be {readable(trace.label)}")
    return Headline(answer, " · ".join(filter(None, parts)), ended.warnings, ended.notes, lead)


def doubts(trace: Trace) -> list[str]:
    """Its warnings, as a file words them."""
    return [f"⚠ In doubt: {warning}" for warning in trace.warnings]


def differences(trace: Trace, first: Trace) -> list[str]:
    """What sets it apart but would not show. `first` heads the view that it is in."""
    hidden = [f"The {trace.objects[i].name} is hidden from step {step}." for i, step in trace.blocked]
    if trace.question in ("", first.question):
        return hidden
    return [f"{'Asked' if trace.question.rstrip().endswith('?') else 'Given'}: {trace.question}", *hidden]


def _stopping(trace: Trace, *, forced: bool) -> str:
    stops, last = trace.position_steps, trace.max_steps
    if len(set(stops)) > 1:
        return f"{_units(trace)} stopped after {sum(stops) / len(stops):.1f} of {last} steps on average"
    if trace.steps == last:
        return f"used all {last} steps" if last > 1 else "used its only step"
    return f"{'made to stop' if forced else 'stopped'} at step {trace.steps} of {last}"


def _units(trace: Trace) -> str:
    return "cells" if trace.grid else "tokens"


def _all_positions(trace: Trace) -> str:
    """A whole board or text is too long for a headline, so this says how it went."""
    count = len(trace.positions)
    clues = [False] * count if trace.clues is None else trace.clues.tolist()
    checks = [
        answer == label
        for answer, label, clue in zip(trace.position_answers, trace.label or (), clues, strict=False)
        if label is not None and not clue
    ]
    if checks:
        return f"{sum(checks)} of {len(checks)} {_units(trace)} right"
    if trace.grid:
        return f"{clues.count(False)} cells filled in"
    return opening(trace.answer, 60)


def seen_heading(trace: Trace) -> Heading | None:
    """Of the words and the picture, if the trace has any to show."""
    attention, reads = trace.image_attention, trace.word_attention is not None and bool(trace.words)
    if attention is not None and attention.numel() and (trace.picture or attention.ndim == 3):
        parts = "Shaded words and lit parts" if reads else "The lit parts"
        return Heading("seen", "Where it looks", f"{parts} have this step’s attention.")
    if reads:
        return Heading("seen", "What it reads", "The stronger its shade, the more attention a word has.")
    if trace.picture or (trace.words and not trace.positions):
        return Heading("seen", "What it is given", "This model does not report where it looks.")
    return None


def credit_heading(attribution: "Attribution") -> Heading:
    """Names the method as the app offers it."""
    if attribution.method == "gradients":
        caption = "Attribution by Integrated Gradients: how hard each part pushes, and which way."
    elif attribution.pixels is not None:
        caption = "Attribution by Occlusion: what is lost when each region is covered."
    else:
        caption = "Attribution by Ablation: what is lost when each part is taken away."
    return Heading("credit", attribution.title, caption)


def credit_checks(attribution: "Attribution") -> list[str]:
    """For each step, the size of the credit, since its colours are scaled step by step."""
    if attribution.error is not None:
        return [
            f"Log-odds {change:+.2f} from the baseline; convergence error {abs(error):.3f}."
            for change, error in zip(attribution.change.tolist(), attribution.error.tolist(), strict=True)
        ]
    return [f"Log-odds {change:+.2f} in all." for change in attribution.change.tolist()]


TERMS = {
    "step": "One pass of the network over its state. It could answer after any of them.",
    "gate": "A number from 0 to 1 that the network gives at each step, to say whether to go on.",
    "attention": "How the network shares out its looking among words or parts of the picture. It sums to 100%.",
    "attribution": "How much each part of the input pushed the network towards an answer, or away from it.",
    "log-odds": "log(p / (1 − p)). At 0 the chance is even, and each +2.3 makes the odds ten times better.",
    "baseline": "A blank input, against which the real one is measured.",
    "Integrated Gradients": "Adds up the gradient along a straight path from the baseline to the input.",
    "Ablation": "Takes one part of the input away at a time, and measures what changes.",
    "Occlusion": "Covers one region of the picture at a time, and measures what changes.",
    "convergence error": "How far the parts' sum is from the whole change. Near 0, the result can be trusted.",
    "logits": "The network's raw scores, one for each answer.",
    "softmax": "Turns scores into probabilities that sum to 1.",
    "aₙ": "The answer so far: the guesses of steps 1 to n, mixed by their weights.",
    "yₙ": "Step n's own guess, which takes no account of the earlier guesses.",
    "leader": "The answer that is ahead at this step.",
    "rival": "The answer in second place.",
    "bound": "The worst that all the steps still to come could do to the leader.",
    "ε": "A small allowance, so that a single step can be enough to stop.",
    "coin": "A random number from 0 to 1, drawn anew at each step.",
    "prior": "The spread of stops that training prefers, before it has seen the example.",
    "threshold": "The value that a rule waits for before it stops.",
    "confidence": "The probability of the leading answer.",
    "entropy": "How spread out the probabilities are. It is 0 when one answer has them all.",
    "margin": "The leading answer's probability, less that of the second.",
    "KL": "The Kullback–Leibler divergence: how far the probabilities moved since the step before.",
    "patience": "How many steps in a row have given the same answer.",
    "cost": "The work done up to a step, in the model's own unit, such as operations. G is a billion.",
    "token": "A word or a piece of one, as the model reads text. ␣ is a space and ↵ a new line.",
    "position": "A token or a cell. The network answers at each of them.",
}


@lru_cache(maxsize=256)  # most are asked for again with every trace
def terms_in(*texts: str) -> list[tuple[str, str]]:
    """The terms that these texts use, each with its meaning."""
    joined = " ".join(texts)
    return [
        (term, meaning)
        for term, meaning in TERMS.items()
        if re.search(rf"(?<![\w-]){term}s?(?![\w-])", joined, re.IGNORECASE)
    ]
