"""What exits are worth on a network: whether they help, and if not, why."""

from dataclasses import dataclass

from adaptviz.analysis.estimates import counted, share

SETTLED = 0.9
"""From this agreement on, a block has the network's answer."""
FEW_EXAMPLES = 10
"""For each class."""
WORTHWHILE = 0.05
"""The least share of the blocks, and of the time, that counts as a saving."""


@dataclass(frozen=True, kw_only=True)
class Report:
    """Every figure is of exits that had not seen the example. `str` gives it in words."""

    rule: str
    data: str
    examples: int
    available: int
    """How many examples the data has, of which at most a few thousand are used."""
    classes: int
    agreement_by_block: list[float]
    """How often each block's guess is the network's own answer."""
    mean_steps: float
    agreement: float
    """How often the answer at the stop is the network's own."""
    accuracy: float | None = None
    plain_accuracy: float | None = None
    speedup: float | None = None
    """By the clock, at batch 1. It is measured only where blocks are saved."""
    speedup_low: float | None = None
    timed: int = 0
    """On how many of the examples."""

    @property
    def blocks(self) -> int:
        return len(self.agreement_by_block)

    @property
    def saves_blocks(self) -> bool:
        return self.mean_steps <= (1 - WORTHWHILE) * self.blocks

    @property
    def helps(self) -> bool:
        """Whether the clock shows a saving, with the answers mostly kept."""
        is_faster = (self.speedup or 0) >= 1 + WORTHWHILE and (self.speedup_low or 0) > 1
        return is_faster and self.agreement >= SETTLED

    @property
    def verdict(self) -> str:
        """One sentence, with the reasons if exits do not help."""
        if self.helps:
            return f"Exits help: {self.speedup:.2f} times as fast as the plain model, at batch 1 on {counted(self.timed, 'example')}."
        return f"Exits do not help here. {' '.join(self._reasons())}"

    def _reasons(self) -> list[str]:
        first = next(n for n, agreed in enumerate(self.agreement_by_block, 1) if agreed >= SETTLED)
        reasons = []
        if self.agreement < SETTLED:
            reasons.append(
                f"Stopping changes {share(1 - self.agreement)} of the answers: use a lower cost or a stricter threshold."
            )
        elif self.saves_blocks:
            reasons.append(
                "Fewer blocks run, but the clock shows no clear gain: the skipped blocks cost too little beside the rest."
            )
        elif first < self.blocks - 1:
            reasons.append(
                f"The rule seldom stops, although block {first} mostly has the answer: try a higher cost or a looser threshold."
            )
        if first >= self.blocks - 1:
            best = share(max(self.agreement_by_block[:-1]))
            reasons.append(
                f"No exit has the network's answer before block {first} of {self.blocks}: the best agrees {best} of the time."
            )
        if self.examples < max(50, FEW_EXAMPLES * self.classes):
            reasons.append(
                f"{self.examples:,} examples are few for {self.classes:,} classes: an exit learns only the answers that it has seen."
            )
        return reasons

    def __str__(self) -> str:
        used = f"{self.examples:,}"
        if self.available > self.examples:
            used += f" of the {self.available:,}"
        lines = [
            self.verdict,
            f"On {used} examples of {self.data}, each judged by exits fitted without it:",
            f"  Rule:        {self.rule}",
            f"  Mean blocks: {self.mean_steps:.2f} of {self.blocks}",
            f"  Same answer: {share(self.agreement)} at the stop; by block {', '.join(f'{agreed:.0%}' for agreed in self.agreement_by_block)}",
        ]
        if self.accuracy is not None and self.plain_accuracy is not None:
            lines.append(
                f"  Right:       {share(self.accuracy)}, against {share(self.plain_accuracy)} for the plain model"
            )
        return "\n".join(lines)
