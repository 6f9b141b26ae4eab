"""`hf:NAME`: a causal language model whose steps are its layers and whose positions are its tokens."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from threading import Lock
from typing import Any, Self

import torch
from torch import Tensor

from adaptviz import Fixed, InputError, Model, Perception, Sample, State, Step, Trace, Wording, capabilities
from adaptviz.data import DataFiles, Dataset
from adaptviz.exits import Pretrained, Progress
from adaptviz.halting import IGNORED
from adaptviz.tasks.language.logit_lens import Lens, layer_count, open_lens
from adaptviz.tasks.language.texts import text_dataset

MOST_CHARACTERS = 10_000
MOST_TOKENS = 1024
MOST_NEW_TOKENS = 256
ASSUMPTION = (
    "A replayed exit assumes full-depth states for earlier tokens. Earlier layers are read through the "
    "last layer's head, so their guesses can be confident and wrong."
)
_opening = Lock()


class LanguageModel(Model):
    """Position i is the prediction after token i. It has no gate, so its own rule runs every layer.

    Only config.json is read until it is first asked.
    """

    kind = "language"
    takes = ("question",)
    prompt = "Type the start of a text"
    multiline = True
    alone = True
    new_tokens = 0
    _lens: Lens | None = None

    def __init__(self, source: str) -> None:
        self.source = Pretrained.named(source)
        super().__init__(name=f"hf:{source}", rule=Fixed(), max_steps=layer_count(self.source), answers=[])

    def download_size(self) -> int:
        return self.source.download_size()

    def download(self, progress: Progress = lambda _: None) -> None:
        self.source.download(progress)

    @property
    def lens(self) -> Lens:
        """The loaded network."""
        if self._lens is None:
            with _opening:
                lens = open_lens(self.source.pinned())
            self.max_steps, self._lens = (
                len(lens.blocks),
                lens,
            )  # a configuration may count its layers otherwise
        return self._lens

    def networks(self) -> list[torch.nn.Module]:
        return [self.lens.network]

    @property
    def most_tokens(self) -> int:
        """The longest text that it traces."""
        return min(MOST_TOKENS, getattr(self.lens.config, "max_position_embeddings", None) or MOST_TOKENS)

    def generating(self, new_tokens: int) -> Self:
        if not isinstance(new_tokens, int) or not 0 <= new_tokens <= MOST_NEW_TOKENS:
            raise InputError(f"The number of new tokens is from 0 to {MOST_NEW_TOKENS}, not {new_tokens}.")
        other = copy.copy(self)
        other.new_tokens = new_tokens
        return other

    def ask(self, picture: Any = None, question: str = "", *, new_tokens: int | None = None) -> Trace:
        """Trace the text `question`, and `new_tokens` tokens that the model writes after it."""
        return Model.ask(self if new_tokens is None else self.generating(new_tokens), picture, question)

    def samples(self) -> list[Sample]:
        return [
            Sample("A fact", question="The Eiffel Tower is in the city of"),
            Sample("A list", question="Monday, Tuesday, Wednesday, Thursday,"),
            Sample("A name to copy", question="When Mary and John went to the shop, John gave a drink to"),
            Sample("Code", question="for i in range(10):\n    print("),
        ]

    def read(self, question: str) -> Wording:
        if not question:
            raise InputError("Type the start of a text.")
        if len(question) > MOST_CHARACTERS:
            raise InputError(f"This text is too long: the limit is {MOST_CHARACTERS:,} characters.")
        text = question.replace("\r\n", "\n").encode(errors="replace").decode()
        ids = self.lens.encode(text)
        if not ids:
            raise InputError("Type the start of a text.")
        if len(ids) + self.new_tokens > self.most_tokens:
            more = f", and {self.new_tokens} more are asked for" if self.new_tokens else ""
            raise InputError(f"This text has {len(ids):,} tokens{more}. The limit is {self.most_tokens:,}.")
        warnings = []
        if text.endswith(" ") and not text.rpartition("\n")[2].isspace():
            warnings.append(
                "The text ends in a space, which belongs to the next word's token. Leave it out for a better guess."
            )
        return Wording(text, ids=ids, warnings=warnings)

    def expected(self, wording: Wording) -> list[int]:
        """Each token is the label of the position before it."""
        return [*wording.ids[1:], IGNORED]

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        """Layers that hand on more than their state, such as shared keys, can only all run at once."""
        ids, blocks = torch.tensor([wording.ids for wording in wordings]), self.lens.blocks
        return {"ids": ids, "hidden": None} if blocks.resumes else {"ids": ids, "all": blocks.states(ids)}

    def step(self, state: State, n: int) -> tuple[State, Step]:
        ids, blocks = state["ids"], self.lens.blocks
        if "all" in state:
            return state, {"logits": blocks.finish(ids, state["all"][n - 1])}
        hidden = blocks.advance(ids, state["hidden"], n)
        return {"ids": ids, "hidden": hidden}, {"logits": blocks.finish(ids, hidden)}

    @torch.no_grad()
    def trace(self, perception: Perception, wording: Wording) -> Trace:
        if (
            wording.label is not None
        ):  # an evaluation counts the costs itself, and scores no words of the model's own
            return self._leading(wording, self._layers(wording), [])
        notes = []
        if self.new_tokens:
            ids = self.lens.continued(wording.ids, self.new_tokens)
            written = self.lens.tokenizer.decode(ids[len(wording.ids) :])
            notes.append(f"It went on, with the likeliest token at full depth each time: “{written}”")
            wording = replace(wording, ids=ids)
        return self._leading(wording, self._layers(wording), notes, costs=self.costs(wording).steps)

    def _layers(self, wording: Wording) -> Iterator[Tensor]:
        """A layer's logits at a time: 512 tokens of 32 layers would take gigabytes."""
        state = self.start([Perception()], [wording])
        for n in range(1, self.max_steps + 1):
            state, outputs = self.step(state, n)
            yield outputs["logits"][0]

    def describe(self, perception: Perception, wording: Wording, outputs: Step) -> Trace:
        return self._leading(wording, outputs["logits"], [])

    def _leading(self, wording: Wording, logits: Iterable[Tensor], notes: list[str], **more: Any) -> Trace:
        return Trace.leading(
            logits,
            rule=self.rule,
            answers=self.lens.tokens.name,
            positions=self.lens.tokens.in_text(wording.ids),
            answer_at=-1,
            label=wording.label,
            model=self.name,
            question=wording.text,
            warnings=wording.warnings,
            notes=[*notes, ASSUMPTION],
            key=self.key(Perception(), wording),
            **more,
        )

    def costs(self, wording: Wording) -> capabilities.Costs:
        """By a formula, so that a trace has its costs without running twice."""
        (layers, head), steps = self.lens.operations(len(wording.ids)), self.max_steps
        return capabilities.Costs([layers / steps + head] * steps, 0, [head] * steps)

    def dataset(self, files: DataFiles) -> Dataset:
        return text_dataset(files, self._fits)

    def _fits(self, text: str) -> bool:
        return len(text) <= MOST_CHARACTERS and len(self.lens.encode(text)) <= self.most_tokens

    def details(self) -> dict[str, Any]:
        return super().details() | {"notes": [ASSUMPTION]}
