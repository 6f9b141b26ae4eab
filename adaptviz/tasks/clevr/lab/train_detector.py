"""The recipes for the detector: first on good pictures, then on spoiled ones too."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torch.utils.data import default_collate
from tqdm import tqdm

from adaptviz import Card, checkpoint, read_picture
from adaptviz.tasks.clevr.detector import INPUT_HEIGHT, INPUT_WIDTH, STRIDE, Detector, Tone
from adaptviz.tasks.clevr.lab.augmentation import example, tone_example
from adaptviz.tasks.clevr.lab.training_pictures import SHARD, Pictures, blank, cached_shard
from adaptviz.tasks.clevr.scenes import VALUES, read_scenes
from adaptviz.training import Batch, Objective, Options, Plan, train

BASE = "clevr-detector-base"


def official_pictures(folder: Path) -> Pictures:
    """A folder's `scenes.json` and `images/`. Their outlines are unknown."""
    scenes = read_scenes(folder / "scenes.json")
    pictures = blank(len(scenes))
    for row, (name, scene) in enumerate(scenes.items()):
        picture = read_picture(folder / "images" / name).image
        pictures.pixels[row] = np.asarray(
            picture.resize((INPUT_WIDTH, INPUT_HEIGHT), Image.Resampling.BICUBIC)
        )
        for slot, (thing, center) in enumerate(zip(scene.things, scene.centers, strict=True)):
            pictures.values[row, slot] = [VALUES.index(value) for value in thing[:4]]
            pictures.centers[row, slot] = np.array(center) / 2
    return pictures


def _heat_loss(heat: Tensor, centers: Tensor, present: Tensor) -> Tensor:
    """CenterNet's focal loss (Zhou et al., arXiv 1904.07850)."""
    cells = centers / STRIDE - 0.5
    ys = (torch.arange(heat.shape[1], device=heat.device) - cells[..., 1:]).abs()[..., :, None]
    xs = (torch.arange(heat.shape[2], device=heat.device) - cells[..., :1]).abs()[..., None, :]
    present = present[..., None, None]
    near = (((-(ys**2) / 2).exp() * present) * (-(xs**2) / 2).exp()).amax(1)
    peak = ((ys <= 0.5) & present & (xs <= 0.5)).any(1)
    hit = (1 - heat.sigmoid()) ** 2 * F.softplus(-heat)
    miss = (1 - near) ** 4 * heat.sigmoid() ** 2 * F.softplus(heat)
    return torch.where(peak, hit, miss).sum() / present.sum().clamp(min=1)


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def _verdict_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return F.softplus(torch.where(truth, -logits, logits))


def _loss(network: Detector, batch: Batch, harsh: bool) -> tuple[Tensor, dict[str, Tensor]]:
    pixels, origin = batch["pixels"], batch["origin"]
    if harsh:
        pixels = network.tone(pixels, batch["samples"])
    maps = network(pixels, origin[:, 1, None, None, None])
    heat = _heat_loss(maps.heat, batch["centers"], batch["values"][..., 0] >= 0)
    # Each object is read from several points, because a found centre is a little off.
    values, centers, outlines = (batch[k].repeat(1, 3, 1) for k in ("values", "centers", "outlines"))
    slip = 1.5 * torch.randn_like(centers).clamp(-2, 2)
    reading = network.read(maps, centers + slip, origin[:, None])
    present, framed, upright = values[..., 0] >= 0, batch["framed"][:, None], batch["upright"][:, None]
    sound = present & framed & upright
    truth = reading.attributes.gather(-1, values.clamp(min=0))
    parts = {
        "heat": heat,
        "attributes": _mean(-truth.sum(-1), sound),
        "offset": _mean((reading.offset + slip).abs().mean(-1), sound),
        "outline": _mean(
            (reading.outline - outlines.clamp(min=1).log()).abs().mean(-1), sound & (outlines[..., 0] > 0)
        ),
        "framing": _mean(_verdict_loss(reading.framed, framed), present & upright),
    }
    if harsh:
        parts["upright"] = _mean(_verdict_loss(reading.upright, upright), present)
        parts["tilt"] = _mean(((reading.tilt - batch["tilt"][:, None]) / 10).square(), sound)
        parts["blur"] = _mean((reading.blur - batch["blur"][:, None]).square(), present)
    weights = {"offset": 0.3, "outline": 4, "framing": 0.4, "upright": 0.5}
    loss = torch.stack([weights.get(name, 1) * part for name, part in parts.items()]).sum()
    return loss, {"accuracy": _mean((truth > -0.69).all(-1).float(), sound), **parts}


class _Sources:
    """Our own renders, and the official pictures in `options.data` if there is one."""

    def __init__(self, renders: int, options: Options) -> None:
        count = options.scaled(renders)
        starts = tqdm(range(0, count, SHARD), "rendering")
        folder = options.runs / "renders"
        self.shards = [cached_shard(folder, i // SHARD, min(SHARD, count - i)) for i in starts]
        self.official = [official_pictures(options.data)] if options.data else []
        self.description = f"{count} rendered pictures"
        if self.official:
            self.description += f" and {len(self.official[0].pixels)} official CLEVR pictures"

    def draw(self, rng: np.random.Generator, size: int, official: int) -> list[Pictures]:
        """Where each of a batch's pictures comes from."""
        drawn = self.official * official
        return drawn + [self.shards[i] for i in rng.integers(len(self.shards), size=size - len(drawn))]


def train_base(name: str, options: Options) -> tuple[Card, Detector]:
    """Finding and reading objects in good pictures."""
    sources = _Sources(12_000, options)
    plan = Plan(updates=options.scaled(7000), batch_size=16, rate=3e-3, seed=options.seed, curve_points=20)

    def batch(number: int, progress: float) -> Batch:
        rng = np.random.default_rng([plan.seed, number])
        # The few official pictures come in late, so that they are not learned by heart.
        drawn = sources.draw(rng, plan.batch_size, official=1 if progress < 0.5 else 4)
        made: Batch = default_collate([example(source, rng, harsh=False) for source in drawn])
        return made

    torch.manual_seed(plan.seed)
    network = Detector()
    record = train(
        name, Objective(network, batch, lambda batch, _: _loss(network, batch, False)), plan, options
    )
    training = [record | {"data": sources.description}]
    return Card(name=name, architecture="detector", config={}, training=training), network


def _train_tone(tone: Tone, name: str, sources: _Sources, options: Options) -> dict[str, object]:
    plan = Plan(updates=options.scaled(1200), batch_size=16, rate=4e-3, seed=options.seed, bfloat16=False)

    def batch(number: int, _: float) -> Batch:
        rng = np.random.default_rng([plan.seed, number])
        made: Batch = default_collate([tone_example(s, rng) for s in sources.draw(rng, plan.batch_size, 8)])
        return made

    def loss(batch: Batch, _: float) -> tuple[Tensor, dict[str, Tensor]]:
        # A square, so that the few pixels of the objects count beside the floor's many.
        return 100 * F.mse_loss(tone(batch["pixels"], batch["samples"]), batch["clean"]), {}

    return train(f"{name}-tone", Objective(tone, batch, loss), plan, options)


def train_detector(name: str, options: Options) -> tuple[Card, Detector]:
    """The base learns to restore a picture's tone, to read spoiled pictures, and to say how they are spoiled."""
    card, weights = checkpoint.read(options.path(BASE))
    sources = _Sources(5000, options)
    torch.manual_seed(options.seed)
    network = Detector()
    network.load_state_dict(weights, strict=False)
    records = [_train_tone(network.tone, name, sources, options)]
    network.tone.requires_grad_(False)
    plan = Plan(updates=options.scaled(4000), batch_size=16, rate=1.2e-3, seed=options.seed)

    def batch(number: int, _: float) -> Batch:
        rng = np.random.default_rng([plan.seed, number, 1])
        drawn = sources.draw(rng, plan.batch_size, official=4)
        made: Batch = default_collate([example(source, rng, harsh=True) for source in drawn])
        return made

    records.append(
        train(name, Objective(network, batch, lambda batch, _: _loss(network, batch, True)), plan, options)
    )
    training = [*card.training, *(record | {"data": sources.description} for record in records)]
    return Card(name=name, architecture="detector", config={}, training=training), network
