"""A trace with positions, as text for a terminal."""

from adaptviz.core.trace import Trace
from adaptviz.figures.wording import percent


def _board(trace: Trace, columns: int) -> list[str]:
    width = max(map(len, trace.position_answers))
    cells = [answer.rjust(width) for answer in trace.position_answers]
    return [" ".join(cells[first : first + columns]) for first in range(0, len(cells), columns)]


def _table(trace: Trace) -> list[str]:
    """Names are in quotes, so that a token's leading space can be seen."""
    rows = [("position", "answer", "confidence", "step")]
    for name, answer, confidence, steps in zip(
        trace.positions, trace.position_answers, trace.position_confidence, trace.position_steps, strict=True
    ):
        rows.append((repr(name), repr(answer), percent(confidence), str(steps)))
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    return [
        f"{name:{first}}  {answer:{second}}  {confidence:>10}  {steps:>4}"
        for name, answer, confidence, steps in rows
    ]


def positions_text(trace: Trace) -> str:
    """A board or a table, and a last line with the outcome."""
    lines = _board(trace, trace.grid[1]) if trace.grid else _table(trace)
    if trace.answer_at is None:
        verdict = {True: "Right", False: "Wrong", None: "Stopped"}[trace.right]
        outcome = f"{verdict} (least sure position: {percent(trace.confidence)}), after {trace.steps}"
    else:
        outcome = (
            f"{trace.answer!r} ({percent(trace.confidence)}), after {trace.position_steps[trace.answer_at]}"
        )
    return "\n".join([*lines, f"{outcome} of {trace.max_steps} steps"])
