"""A model's steps as a differentiable function of one example's inputs, for attribution."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz.core.model import Model
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.halting.loop import State
from adaptviz.networks.mac import ObjectMAC
from adaptviz.networks.object_model import WORLDS
from adaptviz.tasks.clevr.framing import Box
from adaptviz.tasks.clevr.perception import detector, find
from adaptviz.tasks.digits.network import GlimpseNet, WholeViewNet
from adaptviz.tasks.digits.perception import digit_features


class Probe(NamedTuple):
    """Each input is a batch of one. Entries of an input with the same group are removed together."""

    start: Callable[..., State]
    inputs: dict[str, Tensor]
    baselines: tuple[Tensor, ...]
    groups: tuple[Tensor, ...]
    frame: Box | None = None
    """Where the pixels lie in the trace's picture."""
    at_once: int = 256
    rounds: int = 7
    """How often Integrated Gradients may refine its path."""


def _patches(height: int, width: int, side: int) -> Tensor:
    return torch.arange(height)[:, None] // side * -(-width // side) + torch.arange(width) // side


def _reasoner(model: Model, trace: Trace) -> tuple[Callable[[Tensor, Tensor], State], Tensor, Tensor]:
    """(embedded words, object features) → state, and this example's two."""
    network = model.network
    if not isinstance(network, ObjectMAC) or not trace.objects:
        raise InputError("There are no objects to give credit to.")
    world, ids = WORLDS[model.kind], torch.tensor([model.vocabulary.encode(trace.words)])

    def start(embedded: Tensor, objects: Tensor) -> State:
        present = torch.ones(objects.shape[:2], dtype=torch.bool)
        return network.start(
            ids.expand(len(objects), -1), objects, present, embedded.expand(len(objects), -1, -1)
        )

    return (
        start,
        network.embedding(ids),
        torch.from_numpy(world.domain.features(world.scene(trace.objects)))[None],
    )


def words_and_objects(model: Model, trace: Trace) -> Probe:
    """Against words with a zero embedding, and objects with no attributes in the middle."""
    start, embedded, objects = _reasoner(model, trace)
    world, words = WORLDS[model.kind], len(trace.words)

    vague, parts = objects.clone(), torch.full([objects.shape[2]], len(world.columns))
    vague[..., -world.domain.geometry :][..., :2] = 0
    for part, columns in enumerate(world.columns.values()):
        vague[..., columns], parts[columns] = 0, part
    object_groups = words + (len(world.columns) + 1) * torch.arange(objects.shape[1])[:, None] + parts
    groups = torch.arange(words)[None, :, None].expand_as(embedded), object_groups[None]
    return Probe(start, {"words": embedded, "objects": objects}, (torch.zeros_like(embedded), vague), groups)


def clevr_pixels(model: Model, trace: Trace) -> Probe:
    """Through the detector's reading of each object's attributes, against a bare floor."""
    start, embedded, objects = _reasoner(model, trace)
    if trace.picture is None:
        raise InputError("This trace has no picture.")
    found = find(trace.picture)
    left, top, right, bottom = frame = tuple(edge * trace.picture.scale for edge in found.frame)
    pixels = (torch.from_numpy(found.pixels).permute(2, 0, 1) / 255)[None]
    centers = torch.tensor(
        [
            [
                ((o.center[0] - left) / (right - left), (o.center[1] - top) / (bottom - top))
                for o in trace.objects
            ]
        ]
    )
    centers *= torch.tensor(pixels.shape[:1:-1])

    def look(pixels: Tensor) -> State:
        reading = detector().read(detector()(pixels), centers.expand(len(pixels), -1, -1))
        return start(
            embedded, torch.cat([reading.attributes.exp(), objects[..., -2:].expand(len(pixels), -1, -1)], -1)
        )

    floor = F.avg_pool2d(pixels.median(3, keepdim=True).values, (31, 1), 1, (15, 0), count_include_pad=False)
    groups = _patches(pixels.shape[2], pixels.shape[3], 20).expand_as(pixels)
    return Probe(look, {"pixels": pixels}, (floor.expand_as(pixels),), (groups,), frame, at_once=16, rounds=2)  # type: ignore[arg-type]


def digit_pixels(model: Model, trace: Trace) -> Probe:
    """Against an empty picture."""
    assert isinstance(model.network, GlimpseNet | WholeViewNet) and trace.picture
    pixels = torch.from_numpy(digit_features(trace.picture))[None]
    return Probe(
        model.network.start,
        {"pixels": pixels},
        (torch.zeros_like(pixels),),
        (_patches(28, 28, 2)[None],),
        (0, 0, 28, 28),
    )
