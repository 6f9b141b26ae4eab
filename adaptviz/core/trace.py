"""The record of one example's steps, and its file format."""

import io
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from adaptviz.core import storage
from adaptviz.core.pictures import Picture, PictureSource, read_picture
from adaptviz.errors import InputError
from adaptviz.halting import Fixed, Halting, Rule, rule_from_json, rule_to_json

Array = Tensor | ArrayLike
MOST_STEPS = 256
_ARRAYS = ("logits", "gate_logits", "word_attention", "image_attention", "matches")
_PLAIN = ("answers", "model", "question", "words", "warnings", "label", "group", "key", "stop_at", "blocked")


@dataclass(frozen=True, kw_only=True)
class SeenObject:
    """Something in the picture. Positions are pixels of the upright picture."""

    attributes: dict[str, str]
    center: tuple[float, float]
    outline: list[tuple[float, float]]
    confidence: float = 1.0
    place: tuple[float, ...] = ()
    """Where the reasoner is told that it is: CLEVR's ground position, or a photo's box."""

    def __post_init__(self) -> None:
        (center, *outline) = ((float(x), float(y)) for x, y in (self.center, *self.outline))
        own = {
            "center": center,
            "outline": outline,
            "confidence": float(self.confidence),
            "place": tuple(map(float, self.place)),
        }
        for name, value in (
            own | {"attributes": {k: str(_plain(v)) for k, v in self.attributes.items()}}
        ).items():
            object.__setattr__(self, name, value)

    @property
    def name(self) -> str:
        return " ".join(self.attributes.values())


def _plain(value: Any) -> Any:
    """A tensor's or NumPy's scalar as Python's own."""
    return value.item() if isinstance(value, Tensor | np.generic | np.ndarray) else value


def as_tensor(name: str, values: Array, axes: tuple[int, ...]) -> Tensor:
    """Any array, or list of per-step arrays, as finite float32."""
    try:
        if isinstance(values, list | tuple) and values and isinstance(values[0], Tensor):
            values = torch.stack(list(values))
        tensor = (
            values.detach().cpu().float()
            if isinstance(values, Tensor)
            else torch.from_numpy(np.array(values, np.float32))
        )
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} is not a rectangular array of numbers.") from error
    if tensor.ndim not in axes or (not tensor.numel() and name.endswith("logits")):
        raise InputError(
            f"{name} has shape {list(tensor.shape)}, and needs {' or '.join(map(str, axes))} axes, none empty."
        )
    if tensor.isnan().any():
        raise InputError(f"{name} has values that are not numbers (NaN).")
    return tensor.clamp(-1e4, 1e4)  # a masked class or a certain gate may be infinite


class Trace:
    """One example's N steps. Any rule can be replayed on it, with no model at hand.

    Arrays may be tensors, NumPy arrays or lists. Only `logits` is needed.

    logits           [N, classes]
    gate_logits      [N], before the sigmoid, in the meaning that `rule` gives them
    answers          a name for each class
    word_attention   [N, words]
    image_attention  [N, objects], or [N, rows, columns] for a grid over the picture
    matches          [N, objects]: how well each object fits the step, each from 0 to 1
    label, group     the right answer, by name or class number, and a kind of example
    key              seeds this example's PonderNet draws; by default it comes from the logits
    stop_at          a step at which to stop, whatever the rule says
    """

    def __init__(
        self,
        logits: Array,
        gate_logits: Array | None = None,
        *,
        rule: Rule | None = None,
        answers: Sequence[str] | None = None,
        model: str = "model",
        question: str = "",
        words: Sequence[str] = (),
        word_attention: Array | None = None,
        picture: PictureSource | None = None,
        objects: Sequence[SeenObject] = (),
        image_attention: Array | None = None,
        matches: Array | None = None,
        warnings: Sequence[str] = (),
        label: object = None,
        group: object = None,
        key: int | None = None,
        stop_at: int | None = None,
        blocked: Sequence[tuple[int, int]] = (),
        removed: Sequence[SeenObject] = (),
    ) -> None:
        def optional(name: str, values: Array | None, *axes: int) -> Tensor | None:
            return None if values is None else as_tensor(name, values, axes)

        self.logits = as_tensor("logits", logits, (2,))
        self.gate_logits = optional("gate_logits", gate_logits, 1)
        self.word_attention = optional("word_attention", word_attention, 2)
        self.image_attention = optional("image_attention", image_attention, 2, 3)
        self.matches = optional("matches", matches, 2)
        if rule is None and gate_logits is not None:
            raise InputError("Say what gate_logits mean: give a rule, DACT(), ACT() or PonderNet().")
        self.rule = rule or Fixed()
        self.answers = [str(_plain(a)) for a in (range(self.logits.shape[1]) if answers is None else answers)]
        self.picture: Picture | None = None if picture is None else read_picture(picture)
        self.model, self.question, self.stop_at = str(model), str(question), stop_at
        self.key = zlib.crc32(self.logits.numpy().tobytes()) if key is None else int(key)
        self.words, self.warnings = [str(w) for w in words], [str(w) for w in warnings]
        self.objects, self.removed = list(objects), list(removed)
        self.blocked = [(thing, step) for thing, step in blocked]
        label, group = _plain(label), _plain(group)
        if type(label) is int and 0 <= label < len(self.answers):
            label = self.answers[label]
        self.label, self.group = (None if text is None else str(text) for text in (label, group))
        self._check()

    def _check(self) -> None:
        last, classes = self.logits.shape
        if last > MOST_STEPS or classes < 2:
            raise InputError(
                f"A trace has at most {MOST_STEPS} steps and at least 2 classes; logits is {last}×{classes}."
            )
        if self.rule.needs_gates and self.gate_logits is None:
            raise InputError(f"{self.rule.label} needs gate_logits.")
        if self.stop_at is not None and not 1 <= self.stop_at <= last:
            raise InputError(f"Cannot stop at step {self.stop_at} of {last}.")
        widths: dict[str, tuple[str, Sequence[object]]] = {
            "logits": ("answers", self.answers),
            "word_attention": ("words", self.words),
            "image_attention": ("objects", self.objects),
            "matches": ("objects", self.objects),
        }
        for name in _ARRAYS:
            if (array := getattr(self, name)) is None:
                continue
            if len(array) != last:
                raise InputError(f"{name} has {len(array)} steps, and logits has {last}.")
            if array.ndim == 2 and array.shape[1] != len(widths[name][1]):
                raise InputError(
                    f"{name} has {array.shape[1]} columns for {len(widths[name][1])} {widths[name][0]}."
                )

    @classmethod
    def record(
        cls, step: Callable[[Any], tuple[Any, Mapping[str, Array]]], state: Any, steps: int, **details: Any
    ) -> Self:
        """Call `state, outputs = step(state)` so many times.

        `outputs` holds one step's `logits`, and any of the other arrays. `details` go to `Trace`.
        """
        history = []
        with torch.no_grad():
            for _ in range(steps):
                state, outputs = step(state)
                history.append(outputs)
        return cls(**{name: [outputs[name] for outputs in history] for name in history[0]}, **details)  # type: ignore[arg-type]

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed. `trace.replace(rule=...)` replays another rule."""
        return type(self)(
            **{
                name: getattr(self, name)
                for name in (*_ARRAYS, *_PLAIN, "rule", "picture", "objects", "removed")
            }
            | changes
        )

    @cached_property
    def _halting(self) -> Halting:
        gates = None if self.gate_logits is None else self.gate_logits[None]
        return self.rule.replay(self.logits[None], gates, torch.tensor([self.key]))

    @property
    def curves(self) -> dict[str, Tensor]:
        """The rule's quantities at every step, [N, ...]: `answer`, `gate`, `p` and its own."""
        return {name: curve[0] for name, curve in self._halting.curves.items()}

    @property
    def steps(self) -> int:
        """Where it stopped, from 1."""
        return self.stop_at or int(self._halting.steps)

    @property
    def probabilities(self) -> dict[str, float]:
        """As they stand where it stopped."""
        totals: dict[str, float] = {}
        for answer, p in zip(self.answers, self.curves["answer"][self.steps - 1].tolist(), strict=True):
            totals[answer] = totals.get(answer, 0.0) + p
        return totals

    @property
    def answer(self) -> str:
        return self.answers[int(self.curves["answer"][self.steps - 1].argmax())]

    def to_json(self) -> dict[str, Any]:
        """What `adaptviz ask --json` prints."""
        last, curves = len(self.logits), self.curves
        columns = {
            "gate": curves["p" if self.gate_logits is None else "gate"].tolist(),
            "p": curves["p"].tolist(),
            "word_attention": [[]] * last if self.word_attention is None else self.word_attention.tolist(),
            "image_attention": [[]] * last
            if self.image_attention is None
            else self.image_attention.flatten(1).tolist(),
        }
        return {
            "model": self.model,
            "words": self.words,
            "answer": self.answer,
            "probabilities": self.probabilities,
            "steps": self.steps,
            "warnings": self.warnings,
            "objects": [
                o.attributes | {"center": list(o.center), "confidence": o.confidence} for o in self.objects
            ],
            "trace": [dict(zip(columns, step, strict=True)) for step in zip(*columns.values(), strict=True)],
        }

    def to_bytes(self) -> bytes:
        header = {name: getattr(self, name) for name in _PLAIN}
        header |= {"rule": rule_to_json(self.rule), "objects": [asdict(o) for o in self.objects]}
        tensors = {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None}
        if self.picture:
            self.picture.image.save(png := io.BytesIO(), "PNG", compress_level=3)
            header["picture_size"] = self.picture.size
            tensors["picture"] = torch.frombuffer(bytearray(png.getvalue()), dtype=torch.uint8)
        return storage.pack("trace", header, tensors)

    def save(self, path: str | Path) -> None:
        storage.write_bytes(path, self.to_bytes())

    @classmethod
    def load(cls, source: storage.Source) -> Self:
        """Read a trace from a path, or from a file's content."""
        header, tensors = storage.unpack("trace", source)
        with storage.intact("trace"):
            if "picture" in tensors:
                width, height = header.pop("picture_size")
                header["picture"] = Picture(
                    read_picture(tensors.pop("picture").numpy().tobytes()).image, (int(width), int(height))
                )
            objects = [SeenObject(**o) for o in header["objects"]]
            header |= tensors | {"rule": rule_from_json(header["rule"]), "objects": objects}
            trace = cls(**header)
            _ = trace.answer  # replays the rule, whose arguments may be damaged too
            return trace

    def __repr__(self) -> str:
        return f"<Trace of {self.model}: {self.answer!r} after {self.steps} of {len(self.logits)} steps>"

    def _repr_html_(self) -> str:
        from adaptviz.figures.viewer import notebook_html  # the one import against the flow

        return notebook_html(self)
