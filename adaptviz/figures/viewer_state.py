"""What the step viewer shows, as a value that can be exported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.figures import wording
from adaptviz.figures.positions import first_position, same_places

if TYPE_CHECKING:
    from adaptviz.analysis.attribution import Attribution


class Side(NamedTuple):
    """One of the traces that stand side by side."""

    trace: Trace
    title: str
    """Such as "Before", or empty."""
    name: str
    """Tells it from the other sides."""
    attribution: "Attribution | None"


@dataclass(frozen=True, eq=False)
class StepView:
    """Traces on one scrubber, and where the user is in them."""

    sides: Sequence[Side]
    step: int | None = None
    """From 1. By default, where the first trace stops."""
    position: int | None = None
    """From 0, through the first trace's positions and on through each other's."""
    flip: int = 0
    """How often a rule that stops by chance has been given new coins."""
    cost: bool = False
    """Whether the charts run over cost, in place of steps."""
    remark: str = ""
    """Stands under the question in a file, such as what a what-if changed."""

    @classmethod
    def of(
        cls,
        traces: Sequence[Trace],
        titles: Sequence[str] = (),
        attributions: "Sequence[Attribution | None]" = (),
    ) -> Self:
        """`titles` and `attributions` belong to the first so many traces."""
        if not traces or not all(isinstance(trace, Trace) for trace in traces):
            raise InputError("Give one trace or more.")
        titled, credits = dict(enumerate(titles)), dict(enumerate(attributions))
        for trace, credit in zip(traces, attributions, strict=False):
            if credit and not _fits(credit, trace):
                raise InputError("This attribution is of another trace: its steps, words or objects differ.")
        names = [f"{titled[i]}: {t.model}" if titled.get(i) else t.model for i, t in enumerate(traces)]
        for extras in ([trace.rule.label for trace in traces], range(1, len(traces) + 1)):
            names = [
                f"{name} ({extra})" if names.count(name) > 1 else name
                for name, extra in zip(names, extras, strict=True)
            ]
        return cls([Side(t, titled.get(i, ""), names[i], credits.get(i)) for i, t in enumerate(traces)])

    @property
    def last(self) -> int:
        """The most steps that any side has."""
        return max(side.trace.max_steps for side in self.sides)

    @property
    def shown_step(self) -> int:
        return self.step or self.flipped(self.sides[0].trace).steps

    @property
    def position_count(self) -> int:
        return sum(len(side.trace.positions) for side in self.sides)

    def matches(self, trace: Trace) -> list[int]:
        """For each value of `position`, this trace's own position at the same place in the text."""
        return [i for side in self.sides for i in same_places(side.trace.positions, trace.positions)]

    def position_in(self, trace: Trace) -> int:
        """The one whose charts are shown."""
        if self.position is None:
            return first_position(trace)
        return self.matches(trace)[min(self.position, self.position_count - 1)]

    def differences(self, side: Side) -> list[str]:
        return wording.differences(side.trace, self.sides[0].trace)

    def flipped(self, trace: Trace) -> Trace:
        """The trace under the coins that are on screen."""
        return trace.replace(key=trace.key + self.flip) if self.flip and can_flip(trace) else trace

    def with_models(self, names: Sequence[str]) -> Self:
        """Only the sides that have these names, models or titles."""

        def called(side: Side) -> set[str]:
            return {side.name, side.trace.model, side.title}

        for name in names:
            if not any(name in called(side) for side in self.sides):
                known = ", ".join(side.name for side in self.sides)
                raise InputError(f"There is no model {name!r} here. There are: {known}.")
        if not names:
            raise InputError("Choose at least one model.")
        sides = [side for side in self.sides if called(side) & set(names)]
        step = self.step and min(self.step, max(side.trace.max_steps for side in sides))
        chosen = self.position is not None and sides[0].trace.positions
        return replace(
            self, sides=sides, step=step, position=self.position_in(sides[0].trace) if chosen else None
        )


def _fits(credit: "Attribution", trace: Trace) -> bool:
    parts = (credit.words, trace.words), (credit.objects, trace.objects)
    same = all(values is None or values.shape[1] == len(names) for values, names in parts)
    return same and len(credit.change) == trace.max_steps


def can_flip(trace: Trace) -> bool:
    """Whether new coins could move its stop."""
    if trace.stop_at is not None or trace.positions or not trace.rule.random:
        return False
    return "coin" in trace.curves and "seed" in trace.rule.parameters
