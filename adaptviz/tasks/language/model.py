"""`hf:NAME`: a causal language model whose steps are its layers and whose positions are its tokens."""

import copy
from collections.abc import Iterator, Sequence
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

import torch
from torch import Tensor

from adaptviz.core.capabilities import Costs
from adaptviz.core.examples import DataFiles, Dataset
from adaptviz.core.hub import Progress
from adaptviz.core.inputs import Perception, Sample, Wording
from adaptviz.core.model import MOST_CHARACTERS, Model
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting import Fixed
from adaptviz.halting.loop import State, Step
from adaptviz.halting.losses import IGNORED
from adaptviz.tasks.language import downloads

if TYPE_CHECKING:
    from adaptviz.core.evaluation import Evaluation
    from adaptviz.tasks.language.logit_lens import Exits

MOST_TOKENS = 1024
MOST_NEW_TOKENS = 256
ASSUMPTION = (
    "A replayed exit assumes full-depth states for earlier tokens. Earlier layers are read through the "
    "last layer's head, so their guesses can be confident and wrong."
)
_LAYER_KEYS = ("num_hidden_layers", "n_layer", "n_layers", "num_layers")
_opening = Lock()


class LanguageModel(Model):
    """Position i is the prediction after token i. It has no gate, so its own rule runs every layer.

    Only config.json is read until it is first asked.
    """

    kind = "language"
    takes = ("question",)
    prompt = "Type the start of a text"
    multiline = True
    batch_size = 1
    new_tokens = 0

    def __init__(self, source: str) -> None:
        if not source.strip():
            raise InputError(
                "After hf: comes a name on Hugging Face or a folder, as in hf:distilbert/distilgpt2."
            )
        self.source = str(Path(source).expanduser()) if source.startswith("~") else source
        self.config = downloads.read_json(self.source, "config.json")
        sizes = self.config.get("text_config") or self.config
        layers = next((sizes[key] for key in _LAYER_KEYS if isinstance(sizes.get(key), int)), None)
        if layers is None:
            raise InputError(f"{source} is not a causal language model: its config.json counts no layers.")
        super().__init__(name=f"hf:{source}", rule=Fixed(), max_steps=layers, answers=[])

    def download_size(self) -> int:
        return sum(downloads.missing_files(self.source).values())

    def download(self, progress: Progress = lambda _: None) -> None:
        from adaptviz.tasks.language.logit_lens import check_config  # Transformers takes seconds to import

        check_config(self.source, self.config)
        downloads.fetch(self.source, progress)

    @property
    def exits(self) -> "Exits":
        """The loaded network, which all models of this name share."""
        from adaptviz.tasks.language.logit_lens import open_exits

        with _opening:
            if "_exits" not in vars(self):
                self.download()
                self._exits = open_exits(self.source, downloads.folder(self.source))
        return self._exits

    @property
    def most_tokens(self) -> int:
        """The longest text that it traces."""
        return min(MOST_TOKENS, getattr(self.exits.config, "max_position_embeddings", None) or MOST_TOKENS)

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
        ids = self.exits.tokenizer(text, verbose=False).input_ids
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

    def start(self, perceptions: Sequence[Perception], wordings: Sequence[Wording]) -> State:
        """All layers run here, as later tokens attend to every layer of earlier ones."""
        return self.exits.states(torch.tensor([wording.ids for wording in wordings]))

    def step(self, state: State, n: int) -> tuple[State, Step]:
        return state, {"logits": self.exits.logits(state[:, n - 1], last=n == self.max_steps)}

    def trace(self, perception: Perception, wording: Wording, *, labelled: bool = False) -> Trace:
        """With `labelled`, each token is the label of the position before it."""
        exits, ids, notes = self.exits, wording.ids, [ASSUMPTION]
        if self.new_tokens:
            ids = exits.continued(ids, self.new_tokens)
            written = exits.tokenizer.decode(ids[len(wording.ids) :])
            notes.insert(0, f"It went on, with the likeliest token at full depth each time: “{written}”")
        with torch.no_grad():
            return Trace.leading(
                self._layers(self.start([perception], [Wording(ids=ids)])),
                rule=self.rule,
                answers=exits.tokens.name,
                positions=exits.tokens.in_text(ids),
                answer_at=-1,
                label=[*ids[1:], IGNORED] if labelled else None,
                model=self.name,
                question=wording.text,
                warnings=wording.warnings,
                notes=notes,
                costs=self.costs(Wording(ids=ids)).steps,
                key=self.key(perception, wording),
            )

    def _layers(self, state: State) -> Iterator[Tensor]:
        """A layer's logits at a time: 512 tokens of 32 layers would take gigabytes."""
        for n in range(1, self.max_steps + 1):
            yield self.step(state, n)[1]["logits"][0]

    def costs(self, wording: Wording) -> Costs:
        """Each layer is charged to its own step, although `start` runs them all."""
        layers, head = self.exits.operations(len(wording.ids))
        return Costs([layers / self.max_steps + head] * self.max_steps, 0, [head] * self.max_steps)

    def dataset(self, files: DataFiles) -> Dataset:
        from adaptviz.tasks.language.texts import text_dataset

        return text_dataset(self, files)

    def evaluate(self, dataset: Dataset, *, replayable: bool, progress: bool) -> "Evaluation":
        from adaptviz.tasks.language.texts import evaluate_texts

        return evaluate_texts(self, dataset, replayable=replayable, progress=progress)

    def details(self) -> dict[str, Any]:
        return super().details() | {"notes": [ASSUMPTION]}
