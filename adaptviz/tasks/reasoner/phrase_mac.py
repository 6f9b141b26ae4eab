"""A lean MAC that learns from answers alone in minutes. Its steps read each sentence's phrases, the last first.

Given free word attention and no hints, step 1 settles on the thing asked about, and never finds what that thing
is told by. So here control has an order. Where a phrase ends is learned, and so is every word's meaning. The read
unit is linear, and sees no object's place: it can only relate objects to what the last two steps looked at.

Shapes: B batch, L words, N steps, O objects, D width, A attribute values, R pair features.
"""

from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptviz import State, Step
from adaptviz.tasks.reasoner.mac import COUNTS, MASKED, Reasoner, WordEncoder
from adaptviz.tasks.reasoner.references import ReferenceCheck

BREAK_ID = 2
"""Of the mark between two sentences, after padding and the unknown word."""


def _near(place: Tensor, steps: Tensor) -> Tensor:
    """[..., 1] → [..., N]: nearly all on the nearest step. A far one keeps a trace, so that its attention adds up."""
    return (-3 * (place - steps).square()).softmax(-1) + 1e-8


class PhraseMAC(Reasoner):
    """Its answers are yes, no, the counts, and the attribute values, in that order.

    The halting `gate` reads the control and the `memory`, or those and how much the `unread` words mean. A `plain`
    one is the DACT authors': one layer, on the control alone.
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
        max_steps: int,
        width: int = 64,
        gate: Literal["memory", "unread", "plain"] = "memory",
        checks_references: bool = False,
    ) -> None:
        super().__init__()
        self.max_steps, self.attributes, self.pairs = max_steps, attributes, pairs
        d, k = width, width // 2
        r = self.relations = pairs(torch.zeros(1, 1, attributes + geometry)).shape[2]
        facts = attributes + COUNTS + 2 * (r + 2)
        # A word is a vector for the encoder, and then its meaning: a weight on each attribute and relation.
        self.embedding = nn.Embedding(words, k + attributes + r)
        self.encoder = WordEncoder(k, d)
        # Control
        self.phrasing = nn.Linear(d, 1)
        # Read
        self.request = nn.Linear(d, 2 * r + 5)
        self.plan = nn.Linear(d, 2 * r + 5, bias=False)
        self.counted = nn.Buffer(torch.arange(float(COUNTS)), persistent=False)
        # Write
        self.choose = nn.Linear(d, facts)
        self.read = nn.Linear(facts + d, d)
        self.remember = nn.Linear(d, d, bias=False)
        self.write = nn.Linear(d, d)
        self.norm = nn.LayerNorm(d)
        self.overwrite = nn.Linear(d, 1)
        # Outputs
        self.kind = nn.Linear(d, answers)
        self.answer = nn.Sequential(nn.Linear(2 * d, d), nn.SiLU(), nn.Linear(d, answers))
        self.reads_ahead = gate == "unread"
        seen = 2 * d + self.reads_ahead * (attributes + r)
        layers = [nn.Linear(d, 1)] if gate == "plain" else [nn.Linear(seen, k), nn.SiLU(), nn.Linear(k, 1)]
        self.gate = nn.Sequential(*layers)
        self.references = ReferenceCheck(d) if checks_references else None
        with torch.no_grad():
            self.embedding.weight[:, k:] *= 0.05
            self.phrasing.bias.fill_(-0.5)  # about eight words a phrase
            for layer in (self.phrasing, self.request, self.plan):
                layer.weight *= 0.3

    def start(self, words: Tensor, objects: Tensor, present: Tensor, embedded: Tensor | None = None) -> State:
        embedded = self.embedding(words) if embedded is None else embedded
        known = self.attributes + self.relations
        context, question = self.encoder(embedded[..., :-known], (words != 0).sum(1))
        with torch.autocast(words.device.type, enabled=False):  # only the encoder is faster in bfloat16
            context, question, (batch, count) = context.float(), question.float(), present.shape
            phrasing = 4 * self.phrasing(context)[..., 0] * (words != 0)  # [B, L]: a cut before the word
            return {
                "context": torch.cat([context, 2.4 * embedded[..., -known:]], -1),  # [B, L, D + A + R]
                "phrasing": phrasing,
                "shares": self._shares(phrasing, words),
                "question": question,
                "attributes": objects[..., : self.attributes].mT.contiguous(),  # [B, A, O]
                "pairs": self.pairs(objects).transpose(1, 3).flatten(2),  # [B, O, R · O]
                "object_mask": ~present * MASKED,
                # For the last two steps: how each object stands to their attention, and whether it matched.
                "related": objects.new_zeros(batch, 2 * (self.relations + 1), count),
                "relation": objects.new_zeros(batch, 1, self.relations),  # that the last step's words named
                "counts": objects.new_zeros(batch, 2, 1),
                "found": objects.new_zeros(batch, self.kind.out_features),
                "control": torch.zeros_like(question),
                "memory": torch.zeros_like(question),
            }

    def _shares(self, phrasing: Tensor, words: Tensor) -> Tensor:
        """How much of each word each step reads, [B, L, N].

        Sentences are read in turn, as "there is a cube; how many are behind it" must be, and the phrases of
        each from last to first. So a word's step is the number of cuts that are passed on the way to it.
        """
        real, sentence = words != 0, (words == BREAK_ID).cumsum(1)
        own, other = sentence[:, :, None], sentence[:, None]
        passed = (other < own) | (other == own).triu(1)  # [B, L, L]
        place = passed.float() @ (phrasing.sigmoid() * real)[..., None] + own
        return _near(place, torch.arange(self.max_steps, device=words.device)) * real[..., None]

    def step(self, state: State, n: int) -> tuple[State, Step]:
        state, outputs = self._take(state, slice(n - 1, n))
        return state, {name: values[:, 0] for name, values in outputs.items()}

    def record(self, state: State) -> Step:
        with torch.autocast(state["memory"].device.type, enabled=False):
            return self._take(state, slice(None))[1]

    def _take(self, state: State, steps: slice) -> tuple[State, Step]:
        """Several steps at once. Only what needs the step before is in a loop."""
        question, attributes, r = state["question"][:, None], state["attributes"], self.relations

        # Control: this step's words, and what they ask for.
        shares = state["shares"][..., steps].mT  # [B, N, L]
        amount = shares.sum(-1, keepdim=True)
        control, wanted, relation = (shares @ state["context"]).split(
            [question.shape[2], self.attributes, r], -1
        )
        control = control / (amount + 0.5)
        request, bias = (2 * (self.request(control) + self.plan(question))).split([2 * r + 4, 1], -1)
        weights, used = request.unflatten(-1, (2, r + 2)).split(
            [r + 1, 1], -1
        )  # for each of the last two steps
        used = (used + used.new_tensor([[1], [-1]])).sigmoid()
        # A relation is to the last step's object. The one that the last step named may be to the object before.
        named = torch.stack([relation, torch.cat([state["relation"], relation[:, :-1]], 1)], 2)
        weights = (weights + used * F.pad(named, (0, 1))).flatten(2)

        # Read: one score an object. Its softmax is the attention, and its sigmoids are counted.
        masks = state["step_masks"][:, steps] if "step_masks" in state else state["object_mask"][:, None]
        related, history = state["related"], []
        for fit, weight in zip(
            (wanted @ attributes + bias + masks).unbind(1), weights.unbind(1), strict=True
        ):
            score = fit + (weight[..., None] * related).sum(1)
            attention, matches = score.softmax(-1)[:, None], score.sigmoid()[:, None]
            history.append((score[:, None], attention, matches, related[:, None]))
            standing = (attention @ state["pairs"]).view(len(score), r, -1)
            related = torch.cat([standing, matches, related[:, : r + 1]], 1)
        scores, attention, matches, earlier = (torch.cat(part, 1) for part in zip(*history, strict=True))
        attention = attention * (masks == 0)
        count, seen = matches.sum(-1, keepdim=True), attention @ attributes.mT
        counts = torch.cat([state["counts"], count], 1)
        lead, off = 2 * (count - torch.cat([counts[:, 1:-1], counts[:, :-2]], -1)), count - self.counted
        stands = (earlier * attention[:, :, None]).sum(-1).unflatten(-1, (2, -1))[..., :r].flatten(2)
        bumps = (-off.square()).clamp(min=-20).exp()
        facts = 2 * torch.cat([seen, stands, bumps, lead.tanh() / 2, (1 + lead * lead).reciprocal()], -1)

        # Write. What was counted or seen is also kept as it is, until a step with words of its own overwrites it.
        news = self.read(torch.cat([2 * self.choose(question).sigmoid() * facts, control], -1))
        distance = F.smooth_l1_loss(off, torch.zeros_like(off), reduction="none", beta=0.5)
        direct = F.pad(torch.cat([3 - 3 * distance, 2 + (seen + 0.01).log()], -1), (2, 0))
        overwrite = (3 * self.overwrite(control) + 2).sigmoid() * (0.7 * amount).tanh()
        memory, found, written = state["memory"], state["found"], []
        for new, plain, share in zip(news.unbind(1), direct.unbind(1), overwrite.unbind(1), strict=True):
            memory = self.norm(memory + self.write(F.silu(new + self.remember(memory))))
            found = torch.lerp(found, plain, share)
            written.append((memory, found))
        memories, founds = (torch.stack(part, 1) for part in zip(*written, strict=True))

        known = memories
        if self.reads_ahead:
            unread = (state["shares"].sum(-1, keepdim=True) - state["shares"].cumsum(-1))[..., steps].mT
            meanings = state["context"][..., question.shape[2] :]
            known = torch.cat([memories, (unread @ meanings.square()).log1p()], -1)
        both = torch.cat([memories, question.expand_as(memories)], -1)
        outputs = {
            "logits": founds + 4 * self.kind(question) + self.answer(both),
            "gate_logits": self.gate_logits(control, known),
            "word_attention": shares / amount,
            "image_attention": attention,
            "scores": scores,
        }
        changed = {
            "related": related,
            "relation": relation[:, -1:],
            "counts": counts[:, -2:],
            "found": found,
            "memory": memory,
        }
        return state | changed | {"control": control[:, -1]}, outputs | (
            {"control": control} if self.references else {}
        )
