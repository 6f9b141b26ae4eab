"""The CLEVR reasoner with its detector, as a model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from adaptviz import (
    InputError,
    Perception,
    PictureSource,
    Sample,
    SeenObject,
    State,
    Step,
    Trace,
    Wording,
    capabilities,
    checkpoint,
    read_picture,
)
from adaptviz.data import Example
from adaptviz.tasks.clevr.detection import detector, find
from adaptviz.tasks.clevr.doubts import phrasing_of, phrasing_warnings, reference_warnings
from adaptviz.tasks.clevr.perception import crowding, see_clevr, things, true_perception
from adaptviz.tasks.clevr.questions import CLEVR
from adaptviz.tasks.clevr.scenes import ATTRIBUTES, COLUMNS, Thing, read_scenes
from adaptviz.tasks.reasoner.model import ObjectModel

SCENES = checkpoint.SHIPPED / "scenes"
"""Our own renders of the scenes that the stored evaluations are about."""
SAMPLES = tuple(f"adaptviz_{i:03}.webp" for i in (0, 1, 2, 7, 4, 5))
"""Pictures that the detector is sure of, since its doubt would stand beside every answer."""
LEAST_CONFIDENCE = 0.85


@cache
def _samples() -> list[Sample]:
    return [Sample(f"Sample {i}", read_picture(SCENES / name)) for i, name in enumerate(SAMPLES, 1)]


class ClevrModel(ObjectModel):
    kind = "clevr"
    domain, columns = CLEVR, COLUMNS
    suggested_families = (
        "zero hop: color",
        "how many are so",
        "leftmost, closest",
        "one hop: shape",
        "same material: count",
        "two hop: color",
        "more, first by relation",
        "three hop: material",
    )

    @cached_property
    def phrasing(self) -> str:
        """The language model of the questions that it learned."""
        return phrasing_of(self.card.vocabulary)

    def see(self, picture: PictureSource) -> Perception:
        return see_clevr(read_picture(picture))

    def describe(self, perception: Perception, wording: Wording, outputs: Step) -> Trace:
        if perception.familiar:
            wording = replace(wording, warnings=[*wording.warnings, *self._doubts(wording, outputs)])
        return super().describe(perception, wording, outputs)

    def _doubts(self, wording: Wording, outputs: Step) -> list[str]:
        if wording.unknown:  # that is doubt enough, and the checks below never met such a word
            return []
        doubts = phrasing_warnings(wording.words, self.phrasing)
        if self.network.references:
            by_step = self.network.references(outputs["control"][None], outputs["scores"][None])[0]
            doubts += reference_warnings(by_step, outputs["word_attention"], wording.words)
        best = float(outputs["logits"][-1].softmax(-1).max())
        if best < LEAST_CONFIDENCE and not doubts:
            return [f"The model is unsure: even its last step gives no answer more than {best:.0%}."]
        return doubts

    def suggest(self, perception: Perception) -> list[str]:
        wordings = [self.read(text) for text in super().suggest(perception)]
        return [w.text for w in wordings if not w.unknown and not phrasing_warnings(w.words, self.phrasing)]

    def samples(self) -> list[Sample]:
        return _samples()

    def choices(self) -> Mapping[str, Sequence[str]]:
        return ATTRIBUTES

    def scene_of(self, objects: Sequence[SeenObject]) -> list[Thing]:
        return things(objects)

    def read_scenes(self, path: Path) -> Mapping[str, Sequence[Thing]]:
        return {name: record.things for name, record in read_scenes(path).items()}

    def perceive_scene(self, scene: Sequence[Thing]) -> Perception:
        return replace(super().perceive_scene(scene), warnings=crowding(len(scene)))

    def show_scene(self, rows: list[list[Any]], image: str) -> Perception:
        path = next((path for path in SCENES.glob("*.webp") if path.name == image), None)
        return true_perception([Thing(*row) for row in rows], read_picture(path) if path else None)

    def name_families(self, examples: list[Example]) -> list[Example]:
        known = dict(enumerate(CLEVR.families))
        return [
            e._replace(family_name=family.name, group=family.group) if (family := known.get(e.family)) else e
            for e in examples
        ]

    def probes(self) -> Mapping[str, Callable[[Trace], capabilities.Probe]]:
        return {"words": self.words_probe, "pixels": self.pixels_probe}

    def pixels_probe(self, trace: Trace) -> capabilities.Probe:
        """Through the detector's reading of each object's attributes, against a bare floor."""
        reasoner = self.words_probe(trace)
        if trace.picture is None:
            raise InputError("This trace has no picture.")
        view = find(trace.picture).view
        pixels = view.pixels[None].rot90(-view.turns, (2, 3)).clone()  # as they lie in the picture
        centers = torch.from_numpy(view.from_picture(np.array([[o.center for o in trace.objects]]))).float()
        places = reasoner.inputs["objects"][..., -2:]

        def look(pixels: Tensor) -> State:
            maps = detector()(pixels.rot90(view.turns, (2, 3)))
            reading = detector().read(maps, centers.expand(len(pixels), -1, -1))
            objects = torch.cat([reading.attributes.exp(), places.expand(len(pixels), -1, -1)], -1)
            return reasoner.start(reasoner.inputs["words"], objects)

        row_colors = view.pixels[None].median(3, keepdim=True).values
        floor = F.avg_pool2d(row_colors, (31, 1), 1, (15, 0), count_include_pad=False)
        floor = floor.rot90(-view.turns, (2, 3)).expand_as(pixels)
        groups = capabilities.patches(pixels.shape[2], pixels.shape[3], 20).expand_as(pixels)
        return capabilities.Probe(
            look, {"pixels": pixels}, (floor,), (groups,), view.frame, at_once=16, rounds=2
        )
