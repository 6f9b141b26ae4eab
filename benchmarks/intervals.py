"""Whether the intervals and calibrate's promise hold, by simulation and on real photos' results.

python benchmarks/intervals.py [--repeats 400] [--photos vlm-dact]
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats

import adaptviz
from adaptviz.analysis import stored
from adaptviz.analysis.estimates import Sample, Spread, joint_margins, pooled

RNG = np.random.default_rng(0)


def runs(seeds: int, clusters: np.ndarray, of_seeds: float, of_clusters: float) -> Sample:
    """A true mean of 0, with an offset for each seed and each cluster, and a noise of 1."""
    offsets = (
        of_seeds * RNG.normal(size=(seeds, 1)) + of_clusters * RNG.normal(size=clusters.max() + 1)[clusters]
    )
    return Sample.of(offsets + RNG.normal(size=offsets.shape), clusters)


def coverage(repeats: int, seeds: int, of_seeds: float, of_clusters: float) -> float:
    covered = 0
    for _ in range(repeats):
        clusters = np.repeat(np.arange(40), RNG.geometric(0.1, 40))
        first, second = (runs(seeds, clusters, of_seeds, of_clusters) for _ in range(2))
        covered += abs(second.mean - first.mean) <= Spread.of(second, first).margin()
    return covered / repeats


def false_marks(repeats: int, unevenness: float, differing: int, families: int = 30) -> float:
    """The mean share of the marked families that do not differ. Their seeds' noise is log-normal."""
    false, clusters = 0.0, np.arange(30)
    for _ in range(repeats):
        noise = 0.3 * RNG.lognormal(0, unevenness, families)
        pairs = [(runs(3, clusters, each, 0), runs(3, clusters, each, 0)) for each in noise]
        spreads = pooled([Spread.of(*pair) for pair in pairs])
        gaps = [a.mean - b.mean + 2 * (n < differing) for n, (a, b) in enumerate(pairs)]
        marked = np.abs(gaps) > joint_margins(gaps, spreads)
        false += marked[differing:].sum() / max(marked.sum(), 1)
    return false / repeats


def recorded(guess: np.ndarray, confidence: np.ndarray, clusters: np.ndarray) -> adaptviz.Evaluation:
    table = pd.DataFrame({"steps": 1, "settles": 1, "id": range(len(guess)), "cluster": clusters})
    signals = {"guess": guess.astype(np.int32), "confidence": confidence.astype(np.float32)}
    return adaptviz.Evaluation(
        model="", rule=adaptviz.Fixed(), max_steps=guess.shape[1], answers=[], table=table, signals=signals
    )


def thresholds(result: adaptviz.Evaluation) -> list[float]:
    """With the clusters, and as if every example were independent."""
    return [adaptviz.calibrate(result, clusters=ids).threshold for ids in (None, range(len(result.table)))]


def simulated_risks(repeats: int, alike: float) -> np.ndarray:
    """Step 1 has a uniform confidence c and is changed with chance 1 − c, so a threshold t has risk (1 − t)² / 2."""
    clusters, found = np.repeat(np.arange(78), 30), []
    for _ in range(repeats):
        normal = alike**0.5 * RNG.normal(size=(2, 78))[:, clusters] + (1 - alike) ** 0.5 * RNG.normal(
            size=(2, len(clusters))
        )
        sure, draw = stats.norm.cdf(normal)
        found.append(thresholds(recorded(np.c_[draw > sure, 0 * sure], np.c_[sure, sure], clusters)))
    return (1 - np.minimum(found, 1)) ** 2 / 2


def photo_risks(repeats: int, name: str) -> np.ndarray:
    """The stored evaluation is the world, and its photos are drawn whole, with replacement."""
    whole = stored.evaluation(name)
    guess, sure = whole.signals["guess"], whole.signals["confidence"]
    photos, found = list(whole.table.groupby("cluster").indices.values()), []
    for _ in range(repeats):
        drawn = [photos[i] for i in RNG.integers(len(photos), size=len(photos))]
        rows = np.concatenate(drawn)
        found.append(
            thresholds(recorded(guess[rows], sure[rows], np.repeat(range(len(drawn)), list(map(len, drawn)))))
        )

    def risk(threshold: float) -> float:
        stops = (np.maximum.accumulate(sure[:, :-1], 1) < np.float32(threshold)).sum(1)
        return float((guess[np.arange(len(guess)), stops] != guess[:, -1]).mean())

    return np.vectorize(risk)(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument(
        "--photos",
        nargs="+",
        default=["vlm-dact", "vlm-act"],
        help="shipped evaluations that kept their steps",
    )
    args = parser.parse_args()
    print("Coverage of a difference's 95% interval (seeds, their noise, the clusters' noise)")
    for setting in ((1, 0, 0), (1, 0, 2), (3, 0, 0), (3, 0, 2), (3, 1, 0), (3, 0.3, 1), (2, 1, 0)):
        print(f"  {setting}: {coverage(5 * args.repeats, *setting):.1%}", flush=True)
    print("Marks that are false, of 30 families of which none | 15 differ (the unevenness of their noise)")
    for unevenness in (0, 0.5, 1):
        shares = (f"{false_marks(args.repeats, unevenness, differing):.1%}" for differing in (0, 15))
        print(f"  {unevenness}:", " | ".join(shares), flush=True)
    print(
        "calibrate at 5% risk and 90% confidence: promise broken, and mean true risk; with clusters | without"
    )
    for case in (0, 0.03, 0.1, 0.5, 0.9, *args.photos):
        risks = (photo_risks if case in args.photos else simulated_risks)(args.repeats, case)
        print(
            f"  {case}:", " | ".join(f"{(r > 0.05).mean():.1%}, {r.mean():.2%}" for r in risks.T), flush=True
        )


if __name__ == "__main__":
    main()
