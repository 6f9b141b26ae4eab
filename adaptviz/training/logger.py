"""Halting over training: a fixed probe set and the loss terms, recorded at intervals."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch
from torch import Tensor, nn

from adaptviz.core.arrays import whole
from adaptviz.core.evaluation_table import natural_key
from adaptviz.core.labels import group_name, plain
from adaptviz.core.training_run import GATE_QUANTILES, UNLABELLED, TrainingRun
from adaptviz.errors import InputError
from adaptviz.halting import Rule
from adaptviz.halting.arrays import all_logits, tensor_of
from adaptviz.halting.losses import IGNORED, class_numbers, per_position
from adaptviz.halting.rule import checked_rule
from adaptviz.halting.state import State, map_state, tensors

if TYPE_CHECKING:
    from lightning.pytorch import Callback


MOST_LOGITS = 250_000
"""The last record's outputs are kept, so that its examples open in the viewer, up to so many."""
APPENDED_SHARE = 1 / 8
"""The file is written anew once it has grown by this much. So it opens quickly, and all writing stays in proportion to its size."""


class TrainingLogger:
    """Runs `model` on `probe` every so many updates, and keeps the results in one file for the app.

        with TrainingLogger("mine.run", model, probe, labels, groups) as log:
            for batch in batches:
                ...  # one update
                log.step(loss=loss)

    model    an `Adaptive`, or any module whose call on `probe` gives every step's logits
             [batch, N, (positions), classes]: alone, with the gate logits, or in a dictionary of outputs
    probe    one batch that stays the same, best held out from training
    labels   [batch, (positions)], with −100 for none
    groups   each example's row in the heatmap
    rule     by default `model.rule`, as it stands at each record
    forward  what to call on `probe`, if not the model itself

    The probe runs in evaluation mode, and leaves the model and the random numbers as they were.
    """

    def __init__(
        self,
        path: str | Path,
        model: nn.Module,
        probe: State,
        labels: Any = None,
        groups: Iterable[object] | None = None,
        *,
        every: int = 50,
        rule: Rule | None = None,
        forward: Callable[[Any], Any] | None = None,
        name: str = "",
        data: str = "",
    ) -> None:
        if not isinstance(model, nn.Module):
            raise InputError(
                "The logger needs the module that is trained. Give a function to call as forward=."
            )
        if rule is None and not hasattr(model, "rule"):
            raise InputError("Say how the model stops, as in rule=adaptviz.DACT().")
        if forward is None and not tensors(probe):
            raise InputError(
                f"The probe is one batch of tensors, not a {type(probe).__name__}. Or give forward=."
            )
        if not isinstance(groups, Iterable | None):
            raise InputError("groups has a value for each of the probe's examples.")
        if whole("every", every) < 1:
            raise InputError(f"every is a number of updates, at least 1, not {every}.")
        self.path, self.model, self.probe, self.labels = Path(path), model, probe, labels
        self.groups = None if groups is None else [group_name(group) or "none" for group in plain(groups)]
        self.every, self.rule, self.forward = every, rule, forward or model
        self.name, self.data = str(name or self.path.stem), str(data)
        self.updates = 0
        """How many updates have been made. To resume a run, set it before the first record."""
        self._saved: TrainingRun | None = None
        self._appended: list[TrainingRun] = []
        self._logged: dict[str, list[Tensor]] = defaultdict(list)

    @property
    def run(self) -> TrainingRun | None:
        """All records so far."""
        return self._saved.followed_by(*self._appended) if self._saved and self._appended else self._saved

    def step(self, **terms: float | Tensor) -> None:
        """Call after each update. A record holds the mean of each of `terms` since the one before."""
        self.updates += 1
        for name, value in terms.items():
            self._logged[name].append(tensor_of(name, value).detach().float().mean())  # stays on its device
        if self.updates % self.every == 0:
            self._add_record()

    def record(self) -> TrainingRun:
        """Run the probe now, and write the file. It can be opened while training goes on."""
        self._add_record()
        run = self.run
        assert run
        return run

    def close(self) -> None:
        """Record the updates that came after the last record, and leave the file in one piece."""
        if (run := self.run) is None or run.updates[-1] < self.updates:
            self._add_record(append=False)
        elif self._appended:
            self._save(run)

    def callback(self) -> "Callback":
        """This logger for Lightning: `Trainer(callbacks=[log.callback()])`."""
        from adaptviz.training.logger_callback import LoggerCallback  # Lightning is an extra

        return LoggerCallback(self)

    def __enter__(self) -> Self:
        self.record()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind in (None, KeyboardInterrupt):
            self.close()

    def _add_record(self, *, append: bool = True) -> None:
        latest, saved = self._measure(), self._saved
        self._logged.clear()
        if (
            append
            and saved
            and len(self._appended) + 1 <= APPENDED_SHARE * len(saved.updates)
            and [saved, *self._appended][-1].updates[-1] < self.updates
        ):
            latest.append_to(self.path)
            if self._appended:  # only the last record's outputs are wanted
                self._appended[-1] = replace(self._appended[-1], outputs={})
            self._appended.append(latest)
        else:
            earlier = self.run or self._resumed(latest)
            self._save(earlier.followed_by(latest) if earlier else latest)

    def _save(self, run: TrainingRun) -> None:
        run.save(self.path)
        self._saved, self._appended = run, []

    def _resumed(self, latest: TrainingRun) -> TrainingRun | None:
        """The file's records, if training goes on from a checkpoint."""
        if not self.path.exists():
            return None
        try:
            earlier = TrainingRun.load(self.path)
        except InputError as error:
            raise InputError(f"{self.path} is in the way, and is left as it is. {error}") from error
        if latest.updates[0] == 0:
            return None
        same_probe = earlier.groups == latest.groups and earlier.group_of.equal(latest.group_of)
        if not same_probe or (earlier.steps.shape[2], earlier.max_steps) != (
            latest.steps.shape[2],
            latest.max_steps,
        ):
            raise InputError(f"{self.path} holds a run with another probe or other steps. Give another path.")
        return earlier

    def _measure(self) -> TrainingRun:
        rule = checked_rule(self.rule or self.model.rule)
        weight = next((weight for weight in self.model.parameters() if weight.is_floating_point()), None)
        with _undisturbed(self.model, torch.device("cpu") if weight is None else weight.device):
            outputs = _named(self.forward(map_state(lambda tensor: _like(tensor, weight), self.probe)))
        logits, gates = all_logits(outputs.pop("logits")), outputs.pop("gate_logits", None)
        sizes = {len(tensor) for tensor in tensors(self.probe)}
        if len(logits) not in sizes and logits.shape[1] in sizes:
            raise InputError(
                f"The logits have shape {list(logits.shape)}. Put the batch first, and then the steps."
            )
        steps, chances, _ = rule.replay(logits, gates, signals=outputs)
        count, last = logits.shape[:2]
        groups = self.groups or ["all"] * count
        if len(groups) != count:
            raise InputError(f"groups has {len(groups)} values for {count} examples.")
        names = {name: i for i, name in enumerate(sorted(dict.fromkeys(groups), key=natural_key))}
        labels = torch.full_like(steps, IGNORED)
        terms = {name: torch.stack(values).mean().cpu() for name, values in self._logged.items()}
        if self.labels is not None:
            labels = class_numbers(self.labels, logits)
            terms = _loss_terms(rule, logits, gates, labels) | terms
        read = [
            chances,
            gates if rule.needs_gates else None,
            outputs.get(rule.reads or ""),
            logits.softmax(-1),
        ]
        broken = torch.stack(
            [part.isnan().reshape(count, -1).any(1) for part in read if part is not None]
        ).any(0)
        if broken.any():
            terms["probe: not a number"] = broken.float().mean()
        # A stop on NaN is no decision, so its answer does not count as right.
        chances = chances.where(~broken.view(-1, *[1] * (chances.ndim - 1)), torch.nan)
        own = torch.stack([_right(logits[:, n], labels) for n in range(last)])
        spread = torch.full([last, 3], torch.nan)
        if gates is not None and rule.needs_gates:
            spread = gates.sigmoid().transpose(0, 1).flatten(1).quantile(torch.tensor(GATE_QUANTILES), 1).T
        kept = {"logits": logits, "labels": labels}
        kept |= {"gate_logits": gates} if gates is not None and rule.needs_gates else {}
        kept |= {rule.reads: outputs[rule.reads]} if rule.reads in outputs else {}
        return TrainingRun(
            model=self.name,
            rule=rule,
            data=self.data,
            groups=list(names),
            group_of=torch.tensor([names[group] for group in groups], dtype=torch.int32),
            updates=torch.tensor([self.updates]),
            steps=steps.reshape(1, count, -1).short(),
            right=_right(chances, labels)[None],
            step_accuracy=((own == 1).sum(1) / (own != UNLABELLED).sum(1))[None],
            gates=spread[None],
            terms={name: value[None] for name, value in terms.items()},
            outputs={} if broken.any() or logits.numel() > MOST_LOGITS else kept,
        )


@contextmanager
def _undisturbed(model: nn.Module, device: torch.device) -> Iterator[None]:
    training = [module for module in model.modules() if module.training]
    model.eval()
    try:
        with torch.no_grad(), torch.random.fork_rng([device] if device.type == "cuda" else []):
            yield
    finally:
        for module in training:
            module.training = True


def _like(tensor: Tensor, weight: Tensor | None) -> Tensor:
    """On the model's device and in its precision, either of which a trainer may have changed."""
    if weight is None:
        return tensor
    return tensor.to(weight) if tensor.is_floating_point() else tensor.to(weight.device)


def _named(result: Any) -> dict[str, Tensor]:
    """A model's outputs by name, on the CPU."""
    if isinstance(result, Tensor):
        result = [result]
    if isinstance(result, tuple | list):
        result = dict(zip(("logits", "gate_logits"), result, strict=False))
    logits = result.get("logits") if isinstance(result, Mapping) else None
    if not isinstance(logits, Tensor) or logits.ndim not in (3, 4):
        raise InputError("On the probe, the model must give every step's logits: [batch, steps, classes].")
    flat = {**result, **result.get("signals", {})}
    return {name: value.float().cpu() for name, value in flat.items() if isinstance(value, Tensor)}


def _right(scores: Tensor, labels: Tensor) -> Tensor:
    """[examples]: whether the leading class is the label, at all positions that have one."""
    guesses = scores.argmax(-1).masked_fill(scores.isnan().any(-1), -1)
    guesses, labels = guesses.reshape(len(guesses), -1), labels.reshape(len(labels), -1)
    right = ((guesses == labels) | (labels == IGNORED)).all(1)
    return right.to(torch.int8).masked_fill((labels == IGNORED).all(1), UNLABELLED)


def _loss_terms(rule: Rule, logits: Tensor, gates: Any, labels: Tensor) -> dict[str, Tensor]:
    """The rule's loss on the probe, apart into what the answers cost and what the steps cost."""
    labelled = (labels != IGNORED).reshape(len(labels), -1).any(1).sum()

    def mean_loss(rule: Rule) -> Tensor:
        return per_position(type(rule).loss)(rule, logits, gates, labels).sum() / labelled

    if rule.penalty is None:
        return {"probe: loss": mean_loss(rule)}
    answers = mean_loss(replace(rule, **{rule.penalty: 0.0}))  # type: ignore[arg-type]
    return {"probe: answer loss": answers, "probe: halting penalty": mean_loss(rule) - answers}
