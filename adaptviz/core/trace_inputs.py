"""What a trace holds: the constructor's arguments, read as people have them and checked."""

import json
import warnings as python_warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, TypedDict, Unpack

import torch
from torch import Tensor

from adaptviz.core import arrays
from adaptviz.core import labels as names
from adaptviz.core.arrays import Array
from adaptviz.core.labels import plain
from adaptviz.core.leading import KEEP, MOST_CLASSES, Leading, condense, renumbered, rules_to_run
from adaptviz.core.pictures import Picture, PictureSource, read_picture
from adaptviz.core.remarks import Remarks, read_remarks
from adaptviz.errors import InputError
from adaptviz.halting import Fixed, Rule, rule_to_json
from adaptviz.halting.arrays import LARGEST_LOGIT
from adaptviz.halting.rule import GATE_MEANINGS, checked_rule
from adaptviz.halting.stepping import Carry, Stepper


@dataclass(frozen=True, kw_only=True)
class SeenObject:
    """Something in the picture. Positions are pixels of the upright picture."""

    attributes: dict[str, str]
    center: tuple[float, float]
    outline: list[tuple[float, float]]
    confidence: float = 1.0
    place: tuple[float, ...] = ()
    """Where the reasoner is told that it is: a position on the ground, or a box."""
    number: int | None = field(default=None, compare=False)
    """Of one that a what-if removed: its place among the objects before any edit, from 1."""

    def __post_init__(self) -> None:
        center, *outline = ((float(x), float(y)) for x, y in (self.center, *self.outline))
        # Plain Python values, so that objects compare equal after a save and a load.
        vars(self).update(
            attributes={name: str(plain(value)) for name, value in self.attributes.items()},
            center=center,
            outline=outline,
            confidence=float(self.confidence),
            place=tuple(map(float, self.place)),
        )

    @property
    def name(self) -> str:
        return " ".join(self.attributes.values())


def object_numbers(objects: Sequence[SeenObject], removed: Sequence[SeenObject]) -> list[int]:
    """From 1. An object keeps its number when others are removed."""
    gone = {thing.number for thing in removed}
    return [number for number in range(1, len(objects) + len(gone) + 1) if number not in gone][: len(objects)]


SOFTMAX_TWICE = (
    "The logits look like probabilities: none is negative, and every row sums to 1 or to 100. "
    "If they are, pass their logarithm, or every probability here is wrong."
)
SIGMOID_TWICE = (
    "Every gate logit lies from 0 to 1. If a sigmoid was applied already, pass torch.logit of them."
)
SQUASHED_LOGITS = "Every logit lies from 0 to 1. If they are probabilities, pass their logarithm."
UNNAMED_POSITIONS = (
    "The logits were read as [steps, positions, classes]. If so, name them with positions= or grid=. "
    "If one axis is a batch, make a trace of each example."
)


def recording_name(rule: Rule) -> str:
    """The same for rules that must stop alike."""
    entry = rule_to_json(rule)
    if "declared" in entry:
        return json.dumps([entry["name"], entry["parameters"]], sort_keys=True)
    return json.dumps({name: entry[name] for name in entry if name not in rule.training_only}, sort_keys=True)


class Positions(TypedDict, total=False):
    """For a model that answers at each token or cell."""

    positions: Iterable[object] | None
    """A name for each."""
    grid: Sequence[int] | None
    """(rows, columns), if they are cells."""
    clues: Array | None
    """Which cells were given."""
    answer_at: int | None
    """The position whose answer stands for the whole, such as −1 for a next word."""


class Attention(TypedDict, total=False):
    """What each step read, and where it looked."""

    words: Sequence[str]
    word_attention: Array | None
    """[N, words]"""
    objects: Sequence[SeenObject]
    image_attention: Array | None
    """[N, objects], or [N, rows, columns] for a grid over the picture."""
    matches: Array | None
    """[N, objects]: how well each object fits the step, each from 0 to 1."""


class Edits(TypedDict, total=False):
    """What a what-if changed."""

    stop_at: int | None
    """A step at which to stop, whatever the rule says."""
    blocked: Sequence[tuple[int, int]]
    removed: Sequence[SeenObject]


class Replay(TypedDict, total=False):
    """What replaying a rule needs beside the logits. The trace works each out, unless it is given."""

    key: int | None
    """Seeds this example's PonderNet draws."""
    gate_meaning: str | None
    vocabulary: Leading | None
    recordings: Mapping[str, Carry] | None


class More(Positions, Attention, Edits, Replay, total=False):
    keep: int | None
    """As in `Trace.leading`."""


class TraceInputs:
    """The data of a `Trace`, whose docstring has the arguments. Each is kept under its own name."""

    def __init__(
        self,
        logits: Array | Iterable[Array],
        gate_logits: Array | None = None,
        *,
        rule: Rule | str | None = None,
        signals: Mapping[str, Array] | None = None,
        answers: names.Answers | Callable[[int], Any] | None = None,
        label: object = None,
        group: object = None,
        costs: Array | None = None,
        fixed_cost: float = 0.0,
        model: str = "model",
        question: str = "",
        picture: PictureSource | None = None,
        warnings: Remarks = (),
        notes: Remarks = (),
        **more: Unpack[More],
    ) -> None:
        if unknown := more.keys() - More.__optional_keys__:
            raise TypeError(f"Trace got an unexpected keyword argument {min(unknown)!r}")
        stop_at, key, keep = more.get("stop_at"), more.get("key"), more.get("keep")
        self.model, self.question = names.text_of(model), "" if question is None else names.text_of(question)
        self._warnings, self._notes = read_remarks(warnings), read_remarks(notes)
        self.group = names.group_name(group)
        self.stop_at = None if stop_at is None else arrays.whole("stop_at", stop_at)
        self.blocked = [(int(thing), int(step)) for thing, step in more.get("blocked", ())]
        self.objects, self.removed = list(more.get("objects", ())), list(more.get("removed", ()))
        if not all(isinstance(thing, SeenObject) for thing in chain(self.objects, self.removed)):
            raise InputError("objects is a list of adaptviz.SeenObject.")
        self.vocabulary, self.recordings = more.get("vocabulary"), dict(more.get("recordings") or {})
        if rule is None and gate_logits is not None:
            raise InputError("Say what gate_logits mean: give a rule, DACT(), ACT() or PonderNet().")
        self.rule = Fixed() if rule is None else checked_rule(rule)

        self._read_positions(more.get("positions"), more.get("grid"))
        first, later = self._read_logits(logits, keep)
        self.key = zlib.crc32(first.numpy().tobytes()) if key is None else arrays.whole("key", key)
        self.key = (self.key + 2**63) % 2**64 - 2**63  # a long hash is cut to what a tensor holds
        self._read_gates(gate_logits, more.get("gate_meaning"), signals)
        if later is None:
            self.logits = first
            self._read_answers(answers, self._read_labels(label, first.shape[-1]))
        else:
            self._condense(first[0], later, KEEP if keep is None else keep, answers, label)
        self._read_clues(more.get("clues"), more.get("answer_at"))
        self._read_costs(costs, fixed_cost)
        self._read_attention(picture, more)
        self._check_lengths()

    def _read_positions(self, positions: Iterable[object] | None, grid: Sequence[int] | None) -> None:
        self.grid = arrays.read_grid(grid)
        if not isinstance(positions, Iterable | None):
            raise InputError("positions is a list with a name for each position, such as the tokens.")
        self.positions = [] if positions is None else names.texts(list(positions))
        if self.grid:
            rows, columns = self.grid
            if self.positions and len(self.positions) != rows * columns:
                raise InputError(f"{len(self.positions)} positions do not fill a grid of {rows}×{columns}.")
            self.positions = self.positions or [
                f"r{r + 1}c{c + 1}" for r in range(rows) for c in range(columns)
            ]

    def _read_logits(self, logits: Any, keep: int | None) -> tuple[Tensor, Iterable[Any] | None]:
        """All steps' logits; or, to keep only the leading classes, the first step's and the later steps."""
        shape: Sequence[int] = getattr(logits, "shape", ())
        later: Iterable[Any] | None
        if keep is None and not (len(shape) > 2 and shape[-1] > MOST_CLASSES and shape[1] > 1):
            first, later = arrays.read_logits(logits, self.grid, len(self.positions)), None
            if first.ndim == 3 and first.shape[-1] > MOST_CLASSES and not self.vocabulary:
                first, later = first[:1], first[1:]
        else:
            if not isinstance(logits, Iterable):
                raise InputError("logits must be an array, or give one step's at a time.")
            steps = iter(logits)
            first = arrays.read_logits([next(steps, [])], self.grid, len(self.positions))
            later = list(steps) if isinstance(logits, Sized) else steps
        if first.ndim == 3 and not self.positions:
            self.positions = [str(number) for number in range(1, first.shape[1] + 1)]
            self._doubt(UNNAMED_POSITIONS)
        if len(self.positions) != (first.shape[1] if first.ndim == 3 else 0):
            raise InputError(
                f"With {len(self.positions)} positions, each step's logits need the shape "
                f"[{len(self.positions)}, classes], and have {list(first.shape[1:])}."
            )
        if SOFTMAX_TWICE not in self._warnings and arrays.look_like_probabilities(first):
            self._doubt(SOFTMAX_TWICE)
            python_warnings.warn(SOFTMAX_TWICE, stacklevel=3)  # a script may never look at the trace
        if SOFTMAX_TWICE not in self._warnings and arrays.look_squashed(first, 8) and (first % 1).any():
            self._note(SQUASHED_LOGITS)
        return first, later

    def _read_gates(
        self, gates: Array | None, meaning: str | None, signals: Mapping[str, Array] | None
    ) -> None:
        count = len(self.positions)
        if not isinstance(signals, Mapping | None) or {"logits", "gate_logits"} & set(signals or ()):
            raise InputError(
                'signals is a dictionary of arrays under names of your own, as in {"q_halt": q}.'
            )
        self.signals = {str(name): arrays.per_step(name, row, count) for name, row in (signals or {}).items()}
        self.gate_logits: Tensor | None = None
        self.gate_meaning: str | None = None
        if gates is None:
            return
        if meaning is not None and meaning not in GATE_MEANINGS:
            raise InputError(f"gate_meaning is one of {', '.join(GATE_MEANINGS)}, not {meaning!r}.")
        self.gate_logits = arrays.per_step("gate_logits", gates, count, LARGEST_LOGIT)
        if meaning is None and arrays.look_squashed(self.gate_logits, 3):
            self._note(SIGMOID_TWICE)
        self.gate_meaning = (
            meaning if meaning not in (None, "unknown") else self.rule.gate_meaning or "unknown"
        )

    def _read_labels(self, label: object, classes: int) -> list[names.Label]:
        """One for each position, or one alone. Empty if none is given."""
        if label is None:
            return []
        if self.positions:
            return names.read_labels(label, len(self.positions), classes)
        return [names.read_label(label, classes)]

    def _read_answers(
        self, answers: Any, labels: list[names.Label], numbers: list[int] | None = None
    ) -> None:
        classes = range(self.logits.shape[-1])
        if callable(answers):
            answers = map(answers, classes)
        self.answers = names.answer_names(classes if answers is None else answers, numbers)
        if not self.vocabulary and len(self.answers) != len(classes):
            raise InputError(f"logits has {len(classes)} columns for {len(self.answers)} answers.")
        named, doubt = names.label_names(labels, self.answers, whole_list=not self.vocabulary)
        if doubt:
            self._doubt(doubt)
        self.label: Any = None
        """The right answer's name; with positions, a list of them with None where there is none."""
        if named:
            self.label = named if self.positions else named[0]

    def _condense(self, first: Tensor, later: Iterable[Any], keep: int, answers: Any, label: object) -> None:
        """Keep the leading classes, and run the rules that need all classes while those are at hand."""
        if arrays.whole("keep", keep) < 2:
            raise InputError(f"keep must be at least 2, not {keep}.")
        size, rules = first.shape[-1], rules_to_run(self.rule)
        if answers is not None and not callable(answers):
            answers = names.listed(answers)
            if len(answers) != size:
                raise InputError(f"logits has {size} columns for {len(answers)} answers.")
            answers = answers.__getitem__
        outputs, last = dict(self.signals), 0
        if self.gate_logits is not None:
            outputs["gate_logits"], last = self.gate_logits, len(self.gate_logits)
        elif rules:  # a rule is told at every step how many there are
            later = list(later)
            last = 1 + len(later)
        steppers = [Stepper(rule, last, torch.tensor([self.key])) for rule in rules]
        with torch.no_grad():
            self.logits, vocabulary, curves = condense(
                chain([first], self._steps(later)), keep, steppers, outputs
            )
        labels = self._read_labels(label, size)
        labelled = [label for label in labels if isinstance(label, int) and 0 <= label < size]
        recordings = dict(zip(map(recording_name, rules), curves, strict=True))
        used, self.vocabulary, self.recordings = renumbered(vocabulary, recordings, labelled)
        index = {number: i for i, number in enumerate(used.tolist())}
        labels = [index.get(label, label) if isinstance(label, int) else label for label in labels]
        self._read_answers(map(answers or str, index), labels, list(index))

    def _steps(self, later: Iterable[Any]) -> Iterator[Tensor]:
        for n, logits in enumerate(later, 2):
            if n > arrays.MOST_STEPS:
                raise InputError(f"A trace has at most {arrays.MOST_STEPS} steps, and logits has more.")
            step = logits[None] if isinstance(logits, Tensor) else [logits]
            yield arrays.read_logits(step, self.grid, len(self.positions))[0]

    def _read_clues(self, clues: Array | None, answer_at: int | None) -> None:
        count = len(self.positions)
        self.clues = None if clues is None else arrays.as_tensor("clues", clues).flatten() != 0
        if self.clues is not None and len(self.clues) != count:
            raise InputError(f"clues has {len(self.clues)} values for {count} positions.")
        self.answer_at = None if answer_at is None else self._position(answer_at)

    def _position(self, position: int) -> int:
        """A position's index from 0, where −1 is the last."""
        count, position = len(self.positions), arrays.whole("A position", position)
        if not -count <= position < count:
            raise InputError(f"There is no position {position}: this trace has {count}, counted from 0.")
        return position % count

    def _read_costs(self, costs: Array | None, fixed_cost: float) -> None:
        self.costs = None if costs is None else arrays.per_step("costs", costs, 0)
        fixed = arrays.as_tensor("fixed_cost", fixed_cost)
        paid = fixed if self.costs is None else torch.cat([fixed.flatten(), self.costs])
        if fixed.numel() != 1 or paid.min() < 0 or paid.max() == torch.finfo(paid.dtype).max:
            raise InputError(
                "costs has a number for each step and fixed_cost is one number, none below 0 or infinite."
            )
        self.fixed_cost = float(fixed_cost)

    def _read_attention(self, picture: PictureSource | None, given: Attention) -> None:
        words, matches = given.get("words", ()), given.get("matches")
        self.words = words.split() if isinstance(words, str) else names.texts(words)
        self.picture: Picture | None = None if picture is None else read_picture(picture)
        self.word_attention: Tensor | None = None
        self.image_attention: Tensor | None = None
        self.matches = None if matches is None else arrays.as_tensor("matches", matches)
        if (word_attention := given.get("word_attention")) is not None:
            self.word_attention, notes = arrays.read_word_attention(word_attention)
            self._note(*notes)
        if (image_attention := given.get("image_attention")) is not None:
            aspect = self.picture.size[0] / self.picture.size[1] if self.picture else None
            self.image_attention, notes = arrays.read_image_attention(
                image_attention, len(self.objects), aspect
            )
            self._note(*notes)
        if any(a is not None and (a < 0).any() for a in (self.word_attention, self.image_attention)):
            self._note("Some attention is negative. If these are scores, pass their softmax.")
        if self.matches is not None and self.matches.ndim != 2:
            raise InputError(f"matches has shape {list(self.matches.shape)}, and needs [steps, objects].")

    def _check_lengths(self) -> None:
        last = len(self.logits)
        if self.stop_at is not None and not 1 <= self.stop_at <= last:
            raise InputError(f"Cannot stop at step {self.stop_at} of {last}.")
        columns = {"word_attention": "words", "image_attention": "objects", "matches": "objects"}
        stepwise = {name: getattr(self, name) for name in ("gate_logits", "costs", *columns)}
        for name, array in chain(stepwise.items(), self.signals.items()):
            if array is not None and len(array) != last:
                raise InputError(f"{name} has {len(array)} steps, and logits has {last}.")
        for name, things in columns.items():
            array, count = stepwise[name], len(getattr(self, things))
            if array is not None and array.ndim == 2 and array.shape[1] != count:
                raise InputError(
                    f"{name} has {array.shape[1]} columns for {count} {things}. "
                    f"List a class token or padding among the {things}, or cut its column."
                )

    def _doubt(self, text: str) -> None:
        self._warnings = list(dict.fromkeys([*self._warnings, text]))

    def _note(self, *texts: str) -> None:
        self._notes = list(dict.fromkeys([*self._notes, *texts]))
