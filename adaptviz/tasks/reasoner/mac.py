"""A MAC network (Hudson and Manning, 2018, arXiv 1803.03067) that attends over objects.

Shapes: B batch, L words, O objects, D width, K the width of an object's score layer.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptviz import State, Step
from adaptviz.tasks.reasoner.references import ReferenceCheck

MASKED = -1e4
COUNTS = 17
RECALLED = 3
_RELEASED_NAMES = {
    "asks": "step_questions",
    "follow": "control_query",
    "intent": "read_query",
    "literal": "word_skip",
    "first": "initial",
    "side": "relations",
    "census": "counts",
    "keep": "memory_gate",
}


def current_keys(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """A checkpoint's weights under the layers' present names, whichever release wrote it."""
    parts = {key: key.partition(".") for key in weights}
    return {
        _RELEASED_NAMES.get(layer, layer) + dot + rest: weights[key]
        for key, (layer, dot, rest) in parts.items()
    }


class WordEncoder(nn.Module):
    """A two-way LSTM as two one-way ones, which is exact under padding and needs no packing."""

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.ahead = nn.LSTM(size, width // 2, batch_first=True)
        self.back = nn.LSTM(size, width // 2, batch_first=True)

    def forward(self, embedded: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Each word in context [B, L, D], and the whole question [B, D]."""
        last = lengths[:, None, None] - 1
        mirror = (last - torch.arange(embedded.shape[1], device=last.device)[:, None]).clamp(min=0)
        ahead = self.ahead(embedded)[0]
        back = self.back(embedded.gather(1, mirror.expand_as(embedded)))[0].gather(1, mirror.expand_as(ahead))
        return torch.cat([ahead, back], -1), torch.cat([ahead.take_along_dim(last, 1)[:, 0], back[:, 0]], -1)


class Recall(nn.Module):
    """Sets this step's attention and count against those of the last few steps."""

    def __init__(self, relations: int, width: int) -> None:
        super().__init__()
        self.choose = nn.Linear(width, RECALLED * (relations + 2))
        self.tell = nn.Linear(RECALLED * (relations + 2), width, bias=False)
        nn.init.zeros_(self.tell.weight)  # so that it can join a trained network

    def forward(self, state: State, standing: Tensor, count: Tensor, control: Tensor) -> Tensor:
        """`standing` [B, O, pair features] is how each object stands to this step's attention. Gives [B, D]."""
        lead = 2 * (count - state["counts"]).unsqueeze(-1)  # [B, RECALLED, 1]
        facts = torch.cat(
            [state["attentions"].bmm(standing), lead.tanh(), (1 + lead * lead).reciprocal()], -1
        )
        told: Tensor = self.tell(4 * facts.flatten(1) * self.choose(control).sigmoid())
        return told


class Reasoner(nn.Module, ABC):
    """A network that answers a question about objects, in steps."""

    max_steps: int
    embedding: nn.Embedding
    gate: nn.Sequential
    references: ReferenceCheck | None

    @abstractmethod
    def start(self, words: Tensor, objects: Tensor, present: Tensor, embedded: Tensor | None = None) -> State:
        """Word ids [B, L] padded with 0, objects [B, O, features], and which are real [B, O]."""

    @abstractmethod
    def step(self, state: State, n: int) -> tuple[State, Step]:
        """Step `n`, from 1: `logits`, `gate_logits`, both attentions, and each object's `scores` [B, O]."""

    @abstractmethod
    def record(self, state: State) -> Step:
        """Every step's outputs, [B, N, ...]. Faster than stepping, since the heads run once for all steps."""

    def gate_logits(self, control: Tensor, memory: Tensor) -> Tensor:
        """The halting gate, [..., D] → [...]. It reads the control, and the memory too if it is wide enough."""
        sees_memory = self.gate[0].in_features != control.shape[-1]
        logits: Tensor = self.gate(torch.cat([control, memory], -1) if sees_memory else control)
        return logits[..., 0].float()


class ObjectMAC(Reasoner):
    """An object is `attributes` one-hot numbers, followed by `geometry` real ones.

    The halting gate reads the control and, with `gate_sees_memory`, the memory too, so that the
    picture can affect when it stops. `memory_gate` is MAC's own gate on writing. `recalls` tells
    the read unit how what it looks at stands to what it looked at in the last few steps; without
    it, comparing two objects that were found by relations stays at chance. `world` names the task.
    With `checks_references`, `references` can judge the recorded steps, which then hold their `control`.
    """

    def __init__(
        self,
        pairs: Callable[[Tensor], Tensor],
        *,
        world: str,
        words: int,
        answers: int,
        attributes: int,
        geometry: int,
        max_steps: int = 12,
        width: int = 128,
        gate_sees_memory: bool = True,
        memory_gate: bool = False,
        recalls: bool = False,
        checks_references: bool = False,
    ) -> None:
        super().__init__()
        self.max_steps, self.attributes, self.pairs = max_steps, attributes, pairs
        d, k, features = width, width // 2, attributes + geometry
        self.embedding = nn.Embedding(words, k)
        self.encoder = WordEncoder(k, d)
        self.word_skip = nn.Linear(k, d)
        self.objects = nn.Sequential(nn.Linear(features, d), nn.SiLU(), nn.Linear(d, 2 * d))
        self.initial = nn.Parameter(torch.zeros(2, d))
        # Control
        self.step_questions = nn.ModuleList(nn.Linear(d, d) for _ in range(max_steps))
        self.control_query = nn.Linear(d, d, bias=False)
        # Read
        self.read_query = nn.Linear(2 * d, 3 * d + 2 * k + 1)
        self.match = nn.Linear(d, k, bias=False)
        relations = self.pairs(torch.zeros(1, 1, features)).shape[2]
        self.relations = nn.Linear(3 * relations, k, bias=False)
        self.recall = Recall(relations, d) if recalls else None
        self.counts = nn.Linear(COUNTS + 2 * attributes, d)
        self.counted = nn.Buffer(torch.arange(float(COUNTS)), persistent=False)
        # Write
        self.compare = nn.Linear(d, d)
        self.write = nn.Sequential(nn.Linear(4 * d, d), nn.SiLU(), nn.Linear(d, d))
        self.norm = nn.LayerNorm(d)
        self.memory_gate = nn.Linear(d, 1) if memory_gate else None
        # Outputs
        self.answer = nn.Sequential(nn.Linear(2 * d, d), nn.SiLU(), nn.Linear(d, answers))
        self.gate = nn.Sequential(
            nn.Linear(d + d * gate_sees_memory, k // 2), nn.SiLU(), nn.Linear(k // 2, 1)
        )
        self.references = ReferenceCheck(d) if checks_references else None

    def start(self, words: Tensor, objects: Tensor, present: Tensor, embedded: Tensor | None = None) -> State:
        embedded = self.embedding(words) if embedded is None else embedded
        context, question = self.encoder(embedded, (words != 0).sum(1))
        keys, values = self.objects(objects).chunk(2, -1)
        control, memory = self.initial[:, None].repeat(1, len(words), 1)
        return {
            "context": context + self.word_skip(embedded),  # [B, L, D]
            "word_mask": (words == 0) * MASKED,
            "question": question,
            "keys": keys.contiguous(),  # [B, O, D]
            "values": values.contiguous(),
            "attributes": objects[..., : self.attributes].to(values).contiguous(),
            "pairs": self.pairs(objects).flatten(1, 2).mT.contiguous(),  # [B, O, O · pair features]
            "object_mask": ~present * MASKED,
            "control": control,
            "memory": memory,
            "held": objects.new_zeros(objects.shape[:2]),  # matches that are kept for a later step
            # How each object stands to the last step's attention, to its matches, and to what is held.
            "related": objects.new_zeros(*objects.shape[:2], self.relations.in_features),
            "attentions": objects.new_zeros(len(words), RECALLED, objects.shape[1]),  # of the last few steps
            "counts": objects.new_zeros(len(words), RECALLED),
        }

    def step(self, state: State, n: int) -> tuple[State, Step]:
        state, seen = self._advance(state, n)
        return state, seen | self._outputs(state["control"], state["memory"], state["question"])

    def record(self, state: State) -> Step:
        history = []
        for n in range(1, self.max_steps + 1):
            state, seen = self._advance(state, n)
            history.append(seen | {"control": state["control"], "memory": state["memory"]})
        steps = {name: torch.stack([step[name] for step in history], 1) for name in history[0]}
        control, memory = steps.pop("control"), steps.pop("memory")
        return steps | self._outputs(control, memory, state["question"][:, None].expand_as(memory))

    def _advance(self, state: State, n: int) -> tuple[State, Step]:
        if "step_masks" in state:  # [B, N, O], to hide an object from some steps only
            state = state | {"object_mask": state["step_masks"][:, n - 1]}
        changed, seen = self.cell(state, self.step_questions[n - 1](state["question"]))
        return state | changed, seen

    def _outputs(self, control: Tensor, memory: Tensor, question: Tensor) -> Step:
        logits = self.answer(torch.cat([memory, question], -1)).float()
        outputs = {"logits": logits, "gate_logits": self.gate_logits(control, memory)}
        return outputs | {"control": control} if self.references else outputs

    def cell(self, state: State, asked: Tensor) -> tuple[State, Step]:
        """What changes in the state, and what was attended to, given this step's view of the question, [B, D]."""
        memory, keys, mask, d = state["memory"], state["keys"], state["object_mask"], asked.shape[1]

        # Control: which words this step is about.
        query = asked + self.control_query(state["control"])
        word_attention = (
            state["word_mask"].add(_dot(state["context"], query), alpha=0.2).softmax(-1)
        )  # [B, L]
        control = _mix(word_attention, state["context"]).float()

        # Read: one score an object. Its softmax reads a vector, and its sigmoids are counted.
        request = self.read_query(torch.cat([control, memory], -1)).unsqueeze(1)
        g1, g2, g3, bias, direction, hold = request.split_with_sizes([d, d, d, d // 2, d // 2, 1], -1)
        hidden = self.match(keys * g1.addcmul(g2, g3)) + self.relations(state["related"]) + bias  # [B, O, K]
        score = (F.silu(hidden) * (direction + 0.1)).sum(-1).float() + mask
        attention, matches = score.softmax(-1).masked_fill(mask.bool(), 0), score.sigmoid()  # [B, O]
        held = torch.lerp(state["held"], matches, hold.squeeze(1).float().sigmoid())
        attended = torch.stack([attention, matches, held], 1)  # [B, 3, O]
        related = (
            attended.bmm(state["pairs"]).view(*attended.shape, -1).transpose(1, 2)
        )  # [B, O, 3, pair features]
        count = matches.sum(-1, keepdim=True)
        bumps = ((count - self.counted).square() * -2).clamp(min=-20).exp()
        tally = _mix(matches, state["attributes"])
        read = _mix(attention, state["values"])
        read = read + self.counts(torch.cat([bumps, (tally + tally).tanh(), tally * 0.5], -1))
        changed = {"control": control, "held": held, "related": related.flatten(2)}
        if self.recall is not None:
            read = read + self.recall(state, related.select(2, 0), count, control)
            changed["attentions"] = torch.cat([attention.unsqueeze(1), state["attentions"][:, :-1]], 1)
            changed["counts"] = torch.cat([count, state["counts"][:, :-1]], 1)

        # Write.
        facts = torch.cat([read, memory, control, self.compare(read) * memory], -1)
        written = self.norm(memory + self.write(facts))
        if self.memory_gate is not None:
            written = torch.lerp(memory, written, (self.memory_gate(control).float() + 3).sigmoid())

        seen = {"word_attention": word_attention, "image_attention": attention, "scores": score}
        return changed | {"memory": written}, seen


def _dot(rows: Tensor, vector: Tensor) -> Tensor:
    """[B, n, D] · [B, D] → [B, n]. Compiled, a product and a sum beat many tiny matrix products."""
    if torch.compiler.is_compiling():
        return (rows * vector[:, None].float()).sum(-1)
    return vector.unsqueeze(1).bmm(rows.mT).squeeze(1).float()


def _mix(weights: Tensor, rows: Tensor) -> Tensor:
    """[B, n] · [B, n, D] → [B, D]"""
    if torch.compiler.is_compiling():
        return (weights[..., None] * rows).sum(1)
    return weights.unsqueeze(1).bmm(rows).squeeze(1)
