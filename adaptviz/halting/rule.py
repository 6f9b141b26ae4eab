"""What a halting rule is: what it declares about itself, and how it is replayed on recorded steps."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Literal, Self

from torch import Tensor

from adaptviz.chart import Chart
from adaptviz.errors import InputError
from adaptviz.halting.arrays import all_logits, each_step
from adaptviz.halting.charts import plain_charts
from adaptviz.halting.losses import per_position, step_losses
from adaptviz.halting.stepping import Carry, Halting, Stepper, first_stop, joint_stop
from adaptviz.halting.stepping import is_ours as is_ours

GateMeaning = Literal["continue", "halt", "hazard", "unknown"]
GATE_MEANINGS: dict[str, str] = {
    "continue": "“go on”, as DACT's do",
    "halt": "a share of the stop, as ACT's do",
    "hazard": "the chance of stopping now, as PonderNet's do",
    "unknown": "something that their rule did not declare",
}

RULES: dict[str, type["Rule"]] = {}
"""Every rule class by name, a user's too. Defining a class enters it here."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Rule(ABC):
    """Says where to stop and what the answer is. Gates are always given as logits.

    A subclass needs only `advance`. Its dataclass fields, or its attributes, are its parameters.
    """

    name: ClassVar[str]
    """In files and links. By default the class's name in lower case."""
    label: ClassVar[str]
    """In figures. By default the class's name."""
    explanation: ClassVar[str] = ""
    color: ClassVar[str] = "#CC79A7"
    symbol: ClassVar[str] = "square"
    """Its marker in scatter plots."""
    needs_gates: ClassVar[bool] = True
    gate_meaning: ClassVar[GateMeaning | None] = "unknown"
    """What a high gate says, or None if the rule reads no gate. "unknown" takes any gates."""
    drawn: ClassVar[tuple[str, ...] | None] = None
    """The carry's entries to draw. By default, all that are one number a step."""
    mixes: ClassVar[bool] = False
    """Whether its answer mixes several steps' guesses."""
    needs_all_classes: ClassVar[bool] = True
    """Whether its stop can depend on classes other than the leading few."""
    training_only: ClassVar[tuple[str, ...]] = ()
    """The parameters that change the loss and never the stop."""
    penalty: ClassVar[str | None] = None
    """The field that weighs the loss's term on halting, so that a logger can show that term apart."""
    abstract: ClassVar[bool] = False
    """Set on a class that is only a base for others, to keep it out of `RULES`."""

    together: bool = False
    """Stop all of an example's positions at one step: the first at which all are ready."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "gate_meaning" in vars(cls):
            cls.needs_gates = cls.gate_meaning is not None
        elif not cls.needs_gates:
            cls.gate_meaning = None
        elif cls.gate_meaning is None:
            cls.gate_meaning = "unknown"
        if inspect.isabstract(cls) or vars(cls).get("abstract"):
            return
        # A name is never inherited, or a file would bring the parent back in the subclass's place.
        cls.name = vars(cls).get("name", cls.__name__.lower())
        cls.label = vars(cls).get("label", cls.__name__)
        if not is_ours(cls):
            cls.needs_all_classes = vars(cls).get("needs_all_classes", True)
            cls.color = _hex_color(cls.color)
        RULES[registered_name(cls)] = cls

    @abstractmethod
    def advance(self, carry: Carry, logits: Tensor, gate: Tensor, n: int, last: int) -> Carry:
        """Take in step `n` of `last`: logits [rows, classes] and gate [rows].

        A row is an example, or one position of one. Return at least `answer` [rows, classes] and
        `stop` [rows]. At step 1 the carry holds only `key`, a whole number for each row that seeds
        its draws. At every step it holds `read` [rows], if the signal that `reads` names is known.
        """

    @per_position
    def loss(self, logits: Tensor, gates: Tensor, labels: Tensor) -> Tensor:
        """Each example's loss [batch], from logits [batch, N, classes] and gates [batch, N].

        Any step may be the stop, so by default it is the mean cross-entropy of all steps.
        """
        return step_losses(logits, labels).mean(1)

    def replay(
        self,
        logits: Tensor,
        gates: Tensor | None = None,
        keys: Tensor | None = None,
        signals: Mapping[str, Tensor] | None = None,
    ) -> Halting:
        """Apply the rule to logits [batch, N, classes] or [batch, N, positions, classes].

        Gates and signals are [batch, N], or [batch, N, positions] for positions that stop on their
        own. `keys` [batch] seed the draws, and are by default the row numbers.
        """
        logits = all_logits(logits)
        outputs = {"logits": logits}
        if signals and self.reads and self.reads in signals:
            outputs[self.reads] = each_step(self.reads, signals[self.reads], logits)
        if gates is not None:
            outputs["gate_logits"] = each_step("gate_logits", gates, logits)
        return Stepper(self, logits.shape[1], keys).replay(outputs)

    def first_stops(self, stop: Tensor) -> Tensor:
        """Where it stops [batch, (positions)], from whether it would [batch, N, (positions)]."""
        return first_stop(joint_stop(stop) if self.together else stop)

    def fits(self, gate_meaning: str | None) -> bool:
        """Whether it reads rightly the gates of this meaning. None stands for no gates."""
        if not self.needs_gates:
            return True
        if gate_meaning is None:
            return False
        return gate_meaning == self.gate_meaning or "unknown" in (gate_meaning, self.gate_meaning)

    @property
    def reads(self) -> str | None:
        """The name of a signal that `advance` wants as `carry["read"]`."""
        return None

    @property
    def random(self) -> bool:
        """Whether another key can give another stop."""
        return False

    @property
    def ponder_cost(self) -> float | None:
        """The τ that training charges for a step, if the loss has one."""
        return None

    @property
    def open_gate_bias(self) -> float:
        """A bias for a new gate's last layer, with which it starts at "go on"."""
        return 2.0 if self.gate_meaning == "continue" else -2.0

    def ramped(self, progress: float) -> Self:
        """The rule to train with when this share of a run, from 0 to 1, is done."""
        return self

    def variants(self) -> dict[str, "Rule"]:
        """Other ways to stop on the same gates, by the label to offer them under."""
        return {}

    def charts(self, curves: Mapping[str, Tensor]) -> list[Chart]:
        """What to draw of one example's curves [N, ...], beside the chart of its answers."""
        return plain_charts(self.label, self.color, curves, self.drawn, gated=self.needs_gates)

    def answer_formula(self, n: int, answer: str, own: str, so_far: list[str], p: list[float]) -> str:
        """How step `n` arrives at the probability of `answer`, with its numbers filled in.

        `own` is that probability in y_n, `so_far` in a_0 … a_N, and `p` is p_0 … p_N.
        """
        return f"y_{n} = softmax(logits_{n})\nFor “{answer}”: {own}"

    @property
    def parameters(self) -> dict[str, Any]:
        """Its arguments by name. `together` is there only if it is set."""
        found = {field.name: getattr(self, field.name) for field in fields(self) if field.init}
        if not has_dataclass_init(type(self)):
            found |= vars(self)
        found.pop("together", None)
        return found | {"together": True} if self.together else found

    def _check_numbers(self, *names: str) -> None:
        """Make these fields plain numbers, also from NumPy's or PyTorch's, and refuse anything else."""
        for name in names:
            value = getattr(self, name)
            value = value.tolist() if hasattr(value, "tolist") else value
            if not isinstance(value, int | float) or value != value:
                raise InputError(f"{self.label}'s {name} is not a number: {value!r}.")
            object.__setattr__(self, name, value)

    # A plain subclass has no fields, and must still differ from itself with other attributes.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and repr(other) == repr(self)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        return f"{type(self).__name__}({arguments})"


@dataclass(frozen=True, kw_only=True, repr=False)
class PricedRule(Rule):
    """What DACT and ACT share: a price on every step, and an answer that mixes the steps."""

    mixes = True
    penalty = "cost"
    training_only = ("cost",)
    cost: float = 0.01
    """τ, the weight of the ponder cost in the loss."""

    @property
    def ponder_cost(self) -> float:
        return self.cost

    def ramped(self, progress: float) -> Self:
        """The cost comes in over the first quarter of a run, when there are answers to stop on."""
        return replace(self, cost=self.cost * min(1, 4 * progress))


def checked_rule(rule: object) -> Rule:
    """`rule` itself, or a rule with its usual parameters from its name or its class."""
    if isinstance(rule, Rule):
        return rule
    named = RULES.get(rule.lower()) if isinstance(rule, str) else rule
    if not (isinstance(named, type) and issubclass(named, Rule)):
        raise InputError(f"{rule!r} is not a halting rule. Give one such as adaptviz.DACT().")
    try:
        return named()
    except TypeError as error:
        raise InputError(
            f"{named.__name__} needs its parameters: give adaptviz.{named.__name__}(…)."
        ) from error


def _hex_color(color: Any) -> str:
    """Figures mix colours, so they need "#RRGGBB". A user may give any that Matplotlib knows."""
    from matplotlib.colors import is_color_like, to_hex  # loads only for a user's rule

    if not is_color_like(color):
        raise InputError(
            f'A rule\'s color is a name such as "teal" or a code such as "#0E8A8A", not {color!r}.'
        )
    return to_hex(color).upper()


def registered_name(rule: type[Rule]) -> str:
    """Its key in `RULES` and in files. A user's rule cannot take the place of one of ours."""
    holder = RULES.get(rule.name)
    if holder is not None and is_ours(holder) and not is_ours(rule):
        return f"own-{rule.name}"
    return rule.name


def has_dataclass_init(rule: type[Rule]) -> bool:
    """Whether its constructor takes its fields, and so was not written by hand."""
    owner = next(cls for cls in rule.__mro__ if "__init__" in vars(cls))
    return "__dataclass_fields__" in vars(owner)
