"""A pretrained classifier with exits: what `add_exits` gives, and `load` gives back."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from adaptviz.core import checkpoint, storage
from adaptviz.core.checkpoint import Card
from adaptviz.core.hub import Pretrained, Progress
from adaptviz.core.inputs import Perception, Sample, Wording
from adaptviz.core.labels import Answers, answer_names
from adaptviz.core.model import Input
from adaptviz.errors import InputError
from adaptviz.exits.attention import in_whole_picture
from adaptviz.exits.backbone import Backbone
from adaptviz.exits.classifier_adapters import ClassifierAdapter, PictureAdapter, TextAdapter, blank_array
from adaptviz.exits.fitting import Exits
from adaptviz.exits.gates import Contest, Gates, fit_gates
from adaptviz.exits.model import ExitModel, exit_weights, restore_exits
from adaptviz.exits.report import Report
from adaptviz.halting import Rule, rule_from_json, rule_to_json
from adaptviz.halting.loop import State, Step
from adaptviz.halting.rule import checked_rule

ARCHITECTURE = "classifier exits"
MOST_CHARACTERS = 100_000
_KINDS = {"question": "text classifier", "picture": "picture classifier", "array": "array classifier"}
_MAPS = {
    "word_attention": "Words are shaded by the first token's attention in each block, averaged over its heads.",
    "image_attention": "The map is the first token's attention in each block or, for a convolution, the strength of its features.",
}
_SAMPLES = {
    "A plain one": "This is wonderful, and I would gladly do it again.",
    "One that turns": "It starts well and looks lovely, but I could not wait for it to end.",
    "A double negative": "It is not that there is nothing to like.",
}


class Fitted(NamedTuple):
    """All that is learned. The network itself is not part of it."""

    exits: Exits
    gates: Gates | None
    seen: Contest
    """What gates learn from, so that any rule can be given some later."""
    keys: Tensor
    """A checksum of each example that it was fitted on."""

    def weights(self) -> dict[str, Tensor]:
        seen = {f"seen.{name}": values for name, values in self.seen._asdict().items()}
        return exit_weights(self.exits, self.gates) | seen | {"keys": self.keys}

    @classmethod
    def restored(cls, weights: Mapping[str, Tensor]) -> Self:
        seen = Contest(*(weights[f"seen.{name}"] for name in Contest._fields))
        return cls(*restore_exits(weights), seen, weights["keys"])


class Classifier(ExitModel):
    """A frozen classifier whose steps are its blocks. `report` says what its exits are worth."""

    card: Card
    prompt = "Type a text, and press Enter"

    def __init__(self, card: Card, fitted: Fitted, backbone: Backbone) -> None:
        super().__init__(card, fitted.exits, fitted.gates)
        self._fitted, self._backbone = fitted, backbone
        self.takes, self.kind = (backbone.takes,), _KINDS[backbone.takes]
        self.own_rule = rule_from_json(card.config.get("fitted_for", card.rule))
        self.batch_size = 8 if backbone.takes == "picture" else 32

    @classmethod
    def unfitted(cls, backbone: Backbone, answers: Answers | None) -> Self:
        """With no exits yet. It can read its data."""
        names = answer_names(backbone.answers if answers is None else answers)
        card = Card(
            name=f"{Path(backbone.name).name} with exits", architecture=ARCHITECTURE, config={}, answers=names
        )
        nothing = torch.zeros(0)
        return cls(card, Fitted(Exits([]), None, Contest(nothing, nothing), nothing), backbone)

    def with_exits(self, fitted: Fitted, rule: Rule) -> Self:
        """The same network with these exits, whose gates were fitted for `rule`."""
        config = {"blocks": self.adapter.blocks.names, "example": self.adapter.outline}
        answers = self.answers or answer_names(range(self.adapter.classes))
        card = replace(
            self.card,
            config=config,
            rule=rule_to_json(rule),
            answers=answers,
            pretrained=self._backbone.recorded,
        )
        return type(self)(card, fitted, self._backbone)

    @classmethod
    def restored(cls, card: Card, weights: Mapping[str, Tensor]) -> Self:
        """From a checkpoint. A network that is on this machine is loaded now, so that a wrong one is refused now."""
        if "name" not in card.pretrained:
            raise InputError(
                f"{card.name} sits on a module of your own. Open it with adaptviz.exits.load_exits(file, module)."
            )
        source = Pretrained(**card.pretrained)
        if Path(source.name).is_absolute() and not Path(source.name).is_dir():
            raise InputError(
                f"{card.name} sits on the network in {source.name}, which is not there. "
                "Open it with adaptviz.exits.load_exits(file, where it is now)."
            )
        model = cls(card, Fitted.restored(weights), Backbone(source, card.config["blocks"]))
        if not model.download_size():
            model._backbone.adapter()
        return model

    @property
    def adapter(self) -> ClassifierAdapter:
        return self._backbone.adapter()

    @property
    def padding(self) -> Mapping[str, float]:  # type: ignore[override]
        return self.adapter.padding

    @property
    def report(self) -> Report:
        """Under the rule that the exits were added with."""
        return Report(**self.card.scores["report"])

    def download_size(self) -> int:
        source = self._backbone.source
        return source.download_size() if source and not self._backbone.is_loaded else 0

    def download(self, progress: Progress = lambda _: None) -> None:
        if self._backbone.source and not self._backbone.is_loaded:
            self._backbone.source.download(progress)

    def samples(self) -> list[Sample]:
        return [Sample(name, question=text) for name, text in _SAMPLES.items() if "question" in self.takes]

    def read(self, question: str) -> Wording:
        if "question" not in self.takes:
            return Wording()
        if not question.strip():
            raise InputError("Type a text.")
        if len(question) > MOST_CHARACTERS:
            raise InputError(f"This text is too long: the limit is {MOST_CHARACTERS:,} characters.")
        text, adapter = question.encode(errors="replace").decode(), self.adapter
        assert isinstance(adapter, TextAdapter)
        words = adapter.readable(text).split()
        cut = f"Only the first {adapter.most_tokens:,} tokens are read: the network has room for no more."
        return Wording(text, words, warnings=[cut] if words != text.split() else [])

    def shape(self, perception: Perception) -> Hashable:
        if "picture" in self.takes and isinstance(self.adapter, PictureAdapter) and self.adapter.resizes:
            return None
        return super().shape(perception)

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        return self.adapter.start(self.adapter.given(list(zip(perceptions, wordings, strict=True))))

    def looking(self, batch: Sequence[Input]) -> dict[str, Any]:
        return self.adapter.looking(self.adapter.given(batch))

    def arrays(self, perception: Perception, wording: Wording, outputs: Step) -> dict[str, Any]:
        arrays, adapter = super().arrays(perception, wording, outputs), self.adapter
        if "image_attention" in arrays and isinstance(adapter, PictureAdapter) and perception.picture:
            size = perception.picture.image.size
            arrays["image_attention"] = in_whole_picture(arrays["image_attention"], size, adapter.pixels)
        return arrays | {"notes": [note for name, note in _MAPS.items() if name in arrays]}

    def details(self) -> dict[str, Any]:
        report = self.report
        return super().details() | {
            "notes": [] if report.helps or report.rule != str(self.rule) else [report.verdict]
        }

    def fitted_on(self, inputs: Sequence[Input]) -> int:
        """How many of these its exits have seen."""
        return int(torch.isin(torch.tensor([self.key(*pair) for pair in inputs]), self._fitted.keys).sum())

    def with_rule(self, rule: Rule) -> Self:
        """The same exits under another rule. If that needs another kind of gate, `with_gates` fits one."""
        rule = checked_rule(rule)
        return super().with_rule(rule) if rule.fits(self.own_rule.gate_meaning) else self.with_gates(rule)

    def with_gates(self, rule: Rule, seed: int = 0) -> Self:
        """The same exits, with gates that are fitted for `rule` at its cost. The network does not run again."""
        other = copy.copy(self)
        other.rule = other.own_rule = checked_rule(rule)
        other.gates = fit_gates(other.rule, self._fitted.seen, seed=seed) if other.rule.needs_gates else None
        return other

    def save(self, path: str | Path) -> None:
        """The exits, the gates, the rule, and which weights they sit on. The network itself is not copied."""
        if source := self._backbone.source:
            source.check_apart(path)
        config = self.card.config | {"fitted_for": rule_to_json(self.own_rule)}
        card = replace(self.card, config=config, rule=rule_to_json(self.rule))
        checkpoint.save(path, card, self._fitted._replace(gates=self.gates).weights(), half=False)


def load_exits(
    file: storage.Source, network: nn.Module | str | Path, *, tokenizer: Any = None, processor: Any = None
) -> Classifier:
    """Saved exits on `network`: a loaded module, or the name or folder where their weights now are.

    `adaptviz.load` is enough while the weights are where they were. Other weights are refused.
    """
    card, weights = checkpoint.read(file)
    if card.architecture != ARCHITECTURE:
        raise InputError(f"{card.name} was not made by add_exits. Open it with adaptviz.load.")
    with storage.intact("checkpoint"):
        fitted, expected = Fitted.restored(weights), card.pretrained["fingerprint"]
        blocks, outline = card.config["blocks"], card.config["example"]
    if isinstance(network, nn.Module):
        Pretrained(f"this {type(network).__name__}", fingerprint=expected).check(network)
        backbone = Backbone(network, blocks, tokenizer=tokenizer, processor=processor)
    else:
        backbone = Backbone(
            replace(Pretrained.named(network), fingerprint=expected),
            blocks,
            tokenizer=tokenizer,
            processor=processor,
        )
    backbone.adapter(outline and blank_array(outline))
    return Classifier(replace(card, pretrained=backbone.recorded), fitted, backbone)
