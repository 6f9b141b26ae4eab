"""The recipe for `clevr-detector`."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageFilter
from torch import Tensor
from tqdm import tqdm

from adaptviz.core.checkpoint import Card
from adaptviz.core.pictures import read_picture
from adaptviz.tasks.clevr.camera import RAYS
from adaptviz.tasks.clevr.detector import INPUT_HEIGHT, INPUT_WIDTH, STRIDE, Detector
from adaptviz.tasks.clevr.scene_files import read_scenes
from adaptviz.tasks.clevr.scenes import VALUES
from adaptviz.tasks.clevr.training_pictures import SHARD, Pictures, blank, cached_shard
from adaptviz.training.fit import Batch, Plan, Task, fit
from adaptviz.training.options import Options

RENDERS = 12_000
CROP = np.array([160, 112])
MIRRORED_RAYS = (RAYS // 2 - np.arange(RAYS)) % RAYS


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


def _example(pictures: Pictures, rng: np.random.Generator) -> dict[str, Any]:
    """A crop of one picture, flipped, zoomed and degraded as users' copies are."""
    row = rng.integers(len(pictures.pixels))
    pixels, values, centers, outlines = (array[row] for array in pictures)
    if rng.random() < 0.5:
        pixels, outlines = pixels[:, ::-1], outlines[:, MIRRORED_RAYS]
        centers = centers * (-1, 1) + (INPUT_WIDTH, 0)
    zoom = np.exp(rng.uniform(-0.07, 0.07) + rng.uniform(-0.02, 0.02, 2))
    framed = rng.random() > 0.08
    if not framed:
        wrong = rng.uniform(0.14, 0.55) * rng.choice((-1, 1))
        zoom = np.exp(wrong * np.array([(1, 0), (1, 0), (0, 1), (1, 1)][rng.integers(4)]))
    extent = CROP / zoom
    corner = ((INPUT_WIDTH, INPUT_HEIGHT) - extent) * rng.beta(2, (2, 2.5))
    border = 48
    padded = Image.fromarray(np.pad(pixels, ((border, border), (border, border), (0, 0)), "edge"))
    box = tuple(np.concatenate([corner, corner + extent]) + border)
    crop = padded.resize(tuple(CROP), Image.Resampling.BICUBIC, box)
    if rng.random() < 0.3:
        crop = crop.filter(ImageFilter.GaussianBlur(rng.uniform(0.2, 0.7)))
    if rng.random() < 0.2:
        file = io.BytesIO()
        crop.save(file, "JPEG", quality=int(rng.integers(55, 96)))
        crop = Image.open(file)
    gain = np.exp(rng.uniform(-0.12, 0.12) + rng.uniform(-0.03, 0.03, 3)) / 255
    colors = np.asarray(crop, np.float32) * gain.astype(np.float32)
    centers = (centers - corner) * zoom
    return {
        "pixels": colors.clip(0, 1),
        "top": np.float32((corner[1] - 80) * zoom[1] + 80 + rng.uniform(-8, 8)),
        "values": np.where(((centers >= 0) & (centers < CROP)).all(1, keepdims=True), values, -1),
        "centers": centers.astype(np.float32),
        "outlines": outlines * np.float32(zoom.mean()),
        "framed": framed,
    }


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


def _loss(network: Detector, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
    maps = network(batch["pixels"].permute(0, 3, 1, 2), batch["top"][:, None, None, None])
    heat = _heat_loss(maps.heat, batch["centers"], batch["values"][..., 0] >= 0)
    # Each object is read from several points, because a found centre is a little off.
    values, centers, outlines = (batch[k].repeat(1, 3, 1) for k in ("values", "centers", "outlines"))
    slip = 1.5 * torch.randn_like(centers).clamp(-2, 2)
    reading = network.read(maps, centers + slip)
    present, framed = values[..., 0] >= 0, batch["framed"][:, None]
    sound = present & framed
    truth = reading.attributes.gather(-1, values.clamp(min=0))
    attributes = _mean(-truth.sum(-1), sound)
    offset = _mean((reading.offset + slip).abs().mean(-1), sound)
    outline = _mean(
        (reading.outline - outlines.clamp(min=1).log()).abs().mean(-1), sound & (outlines[..., 0] > 0)
    )
    framing = _mean(F.softplus(torch.where(framed, -reading.framed, reading.framed)), present)
    loss = heat + attributes + 0.3 * offset + 4 * outline + 0.4 * framing
    right = _mean((truth > -0.69).all(-1).float(), sound)
    return loss, {"accuracy": right, "heat": heat, "offset": offset, "outline": outline, "framing": framing}


def train_detector(name: str, options: Options) -> tuple[Card, Detector]:
    count = options.scaled(RENDERS)
    starts = tqdm(range(0, count, SHARD), "rendering")
    shards = [cached_shard(options.runs / "renders", i // SHARD, min(SHARD, count - i)) for i in starts]
    official = official_pictures(options.data) if options.data else None
    plan = Plan(updates=options.scaled(7000), batch_size=16, rate=3e-3, seed=options.seed, curve_points=20)

    def batch(number: int, progress: float) -> Batch:
        rng = np.random.default_rng([plan.seed, number])
        # The few official pictures come in late, so that they are not learned by heart.
        share = 0 if official is None else 1 if progress < 0.5 else 4
        sources = [official] * share if official else []
        sources += [shards[i] for i in rng.integers(len(shards), size=plan.batch_size - share)]
        made: Batch = torch.utils.data.default_collate([_example(source, rng) for source in sources])
        return made

    torch.manual_seed(plan.seed)
    network = Detector()
    record = fit(name, Task(network, batch, lambda batch, _: _loss(network, batch)), plan, options)
    record["data"] = f"{count} rendered pictures" + (
        f" and {len(official.pixels)} official CLEVR pictures" if official else ""
    )
    return Card(name=name, architecture="detector", config={}, training=[record]), network
