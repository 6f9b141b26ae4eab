"""A frozen vision-language model with trained exits. A step is a group of its layers."""

import zlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from adaptviz.core.checkpoint import Card
from adaptviz.core.examples import DataFiles, Dataset
from adaptviz.core.hub import missing_bytes
from adaptviz.core.inputs import Perception, Wording
from adaptviz.core.model import Input, Model
from adaptviz.core.pictures import PictureSource, read_picture
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting import rule_from_json
from adaptviz.halting.loop import State, Step, record
from adaptviz.tasks.vlm import gqa_folder, loading, maps, perception, premises, question_text, tracing
from adaptviz.tasks.vlm.backbone import Backbone
from adaptviz.tasks.vlm.decoder import Memory
from adaptviz.tasks.vlm.exits import ALL, Exits
from adaptviz.tasks.vlm.shared_heads import restore_exits
from adaptviz.tasks.vlm.vocabulary import merge_forms

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation

SUGGESTIONS = (
    "Is there a person?",
    "Is this indoors or outdoors?",
    "What is the main subject?",
    "What color is the background?",
    "How many people are there?",
    "What is on the left?",
)


class VLM(Model):
    """The backbone is fetched and loaded when it is first needed."""

    prompt = "Ask anything about the photo, and press Enter"
    batch_size = 32
    regions = 3  # each covered region is a new picture, which takes seconds

    def __init__(self, card: Card, exits: Exits) -> None:
        config = card.config
        super().__init__(
            name=card.name, rule=rule_from_json(card.rule), max_steps=config["sizes"]["steps"], answers=[]
        )
        self.card, self.exits, self.doubt = card, exits, float(config["doubt"])
        self.kind = "vlm" if config["backbone"] == loading.DEFAULT else f"vlm on {config['backbone']}"

    @property
    def source(self) -> str:
        """The backbone's name on the hub, or its folder."""
        return loading.located(self.card.config["backbone"])

    @property
    def backbone(self) -> Backbone:
        backbone, sizes = loading.load_backbone(self.source), self.card.config["sizes"]
        found = backbone.steps, backbone.width, len(backbone.vocabulary)
        if found != (sizes["steps"], sizes["width"], sizes["classes"]):
            raise InputError(f"{self.source} is not the model that {self.name} was trained on.")
        return backbone

    def download_size(self) -> int:
        return missing_bytes(self.source, self.card.config["files"])

    def download(self, progress: Callable[[float], object]) -> None:
        loading.fetch(self.source, progress)

    def see(self, picture: PictureSource) -> Perception:
        return perception.see(read_picture(picture), self.backbone)

    def recall(self, trace: Trace) -> Perception:
        return (trace.picture and perception.recent(trace.picture, self.backbone)) or super().recall(trace)

    def suggest(self, perception: Perception) -> list[str]:
        return list(SUGGESTIONS)

    def split(self, question: str) -> list[str]:
        return question_text.question_words(question)

    def read(self, question: str) -> Wording:
        words = super().read(question)
        ids, _ = self.backbone.encode(question_text.sentence(words.words))
        if len(ids) > question_text.MOST_TOKENS:
            raise InputError(
                f"This question has {len(ids)} tokens, over the limit of {question_text.MOST_TOKENS}."
            )
        foreign = question_text.foreign_words(words.words)
        return replace(words, ids=ids, unknown=foreign, warnings=question_text.warning_about(foreign))

    def shape(self, perception: Perception) -> Hashable:
        return int(perception.features.key)  # a batch is one picture's questions, so they share its memory

    def key(self, perception: Perception, wording: Wording) -> int:
        return zlib.crc32(repr(wording.ids).encode(), perception.features.key)

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        backbone = self.backbone
        hidden, real = backbone.prompts([words.ids for words in wordings])
        shares = real.new_zeros(*real.shape, max(len(words.words) for words in wordings), dtype=torch.float32)
        end = real.shape[1] - len(backbone.suffix)
        for row, words in zip(shares, wordings, strict=True):
            _, spans = backbone.encode(question_text.sentence(words.words))
            row[end - len(spans) : end, : len(words.words)] = question_text.word_shares(words.words, spans)
        entries = [seen.features.memory.entries for seen in perceptions]
        one = all(each is entries[0] for each in entries)
        picture = entries[0].expand(len(entries), *entries[0].shape[1:]) if one else torch.cat(entries)
        usual = torch.stack([seen.features.usual for seen in perceptions])
        return {
            "hidden": hidden,
            "real": real,
            "picture": picture,
            "usual": usual,
            "shares": shares,
            "states": hidden[:, :0],  # what the exits have read so far
        }

    def step(self, state: State, n: int) -> tuple[State, Step]:
        """Beside the usual outputs: the exit's `state`, and the `entries` that later tokens attend to."""
        state, outputs = self._layers(state, n)
        return state, outputs | self.answer(state["states"])

    @torch.inference_mode()
    def run(self, batch: Sequence[Input]) -> Step:
        """All exits are read at once: fetching the vocabulary head from memory costs more than using it."""
        outputs = self.run_layers(batch)
        return outputs | self.decide(outputs["state"], self.head_logits(outputs["state"]))

    def run_layers(self, batch: Sequence[Input]) -> Step:
        """What the frozen model alone computes at every step, [batch, steps, ...]."""
        frozen = SimpleNamespace(step=self._layers, max_steps=self.max_steps)
        return record(frozen, self.start(*zip(*batch, strict=True)))

    def _layers(self, state: State, n: int) -> tuple[State, Step]:
        backbone, (batch, tokens) = self.backbone, state["real"].shape
        picture = Memory(state["picture"], state["real"].new_ones(batch, state["picture"].shape[-2]))
        result = backbone.step(n, state["hidden"], state["real"], picture)
        attention = result.attention.mean(1)
        asking = state["real"] & (torch.arange(tokens) < tokens - len(backbone.suffix))
        states = torch.cat([state["states"], backbone.state(result.hidden)[:, None]], 1)
        return state | {"hidden": result.hidden, "states": states}, {
            "word_attention": maps.shares((attention[:, -1:, -tokens:] @ state["shares"])[:, 0]),
            "image_attention": maps.picture_map(backbone, attention, asking, state["usual"][:, n - 1]),
            "state": states[:, -1],
            "entries": result.entries,
        }

    def head_logits(self, states: Tensor, exits: slice = ALL) -> Tensor:
        """[batch, exits, classes] from the states so far [batch, n, width], before any rule's temperature."""
        backbone = self.backbone
        return merge_forms(
            backbone.token_logits(self.exits.heads(states)[:, exits]), backbone.vocabulary.forms
        )

    def decide(self, states: Tensor, head_logits: Tensor, exits: slice = ALL) -> Step:
        """This model's `logits` [batch, exits, classes], and any `gate_logits` [batch, exits]."""
        logits, gates = self.exits.gated(states, head_logits, exits)
        return {"logits": logits} | ({"gate_logits": gates} if self.own_rule.needs_gates else {})

    def answer(self, states: Tensor) -> Step:
        """`decide` at exit n alone, from the states so far [batch, n, width]."""
        here = slice(states.shape[1] - 1, states.shape[1])
        outputs = self.decide(states, self.head_logits(states, here), here)
        return {name: value[:, 0] for name, value in outputs.items()}

    def trace(self, perception: Perception, wording: Wording) -> Trace:
        """In the same batch, the model is asked whether the thing that the question names is there."""
        thing = premises.thing_asked_about(wording.words)
        checks = [self.read(premises.question_about(thing))] if thing else []
        outputs = self.run([(perception, words) for words in (wording, *checks)])
        if thing:
            warnings = premises.warning_about(thing, float(self.denial(outputs)[1]))
            wording = replace(wording, warnings=[*wording.warnings, *warnings])
        return self.describe(perception, wording, {name: rows[0] for name, rows in outputs.items()})

    def denial(self, outputs: Step) -> Tensor:
        """[batch]: the full model's own probability of "no" against "yes", from what `run` gave."""
        vocabulary = self.backbone.vocabulary
        forms = vocabulary.forms[[vocabulary.first_class("no"), vocabulary.first_class("yes")]]
        return merge_forms(self.backbone.token_logits(outputs["state"][:, -1]), forms).softmax(-1)[:, 0]

    def describe(self, perception: Perception, wording: Wording, outputs: Step) -> Trace:
        return tracing.describe(self, perception, wording, outputs)[0]

    def answer_class(self, trace: Trace, answer: str) -> int:
        """A trace keeps answers by name, so the question is asked again to find their first tokens."""
        seen, words = self.recall(trace), self.read(trace.question)
        outputs = {name: rows[0] for name, rows in self.run([(seen, words)]).items()}
        classes = tracing.describe(self, seen, words, outputs)[1]
        return classes.get(answer, self.backbone.vocabulary.first_class(answer))

    def dataset(self, files: DataFiles) -> Dataset:
        return gqa_folder.dataset(self, files)

    def evaluate(self, dataset: Dataset, *, replayable: bool, progress: bool) -> "Evaluation":
        from adaptviz.tasks.vlm.evaluating import evaluate  # pandas, which Ask opens without

        return evaluate(self, dataset, replayable=replayable, progress=progress)

    def reopen(self, row: Mapping[str, Any], folder: Path | None = None) -> Perception:
        photo, question = gqa_folder.example_in(folder, row)
        return replace(self.see(photo), question=question)


def build(card: Card, weights: dict[str, Tensor]) -> VLM:
    """The model of a checkpoint. Nothing is downloaded yet."""
    return VLM(card, restore_exits(card, weights))
