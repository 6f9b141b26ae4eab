"""The tables of docs/results.md, from the stored results: python benchmarks/tables.py"""

from collections.abc import Iterable, Sequence
from statistics import mean, stdev

from scipy import stats

from adaptviz.analysis import stored


def table(head: Sequence[object], rows: Iterable[list[object]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print()


def interval(values: Sequence[float], form: str) -> str:
    """The mean, and for several seeds the half-width of its 95% interval, by Student's t."""
    seeds = len(values)
    spread = f" ± {stats.t.ppf(0.975, seeds - 1) * stdev(values) / seeds**0.5:{form}}" if seeds > 1 else ""
    return format(mean(values), form) + spread


def zoo(kind: str) -> None:
    def row(name: str, figures: dict) -> list[object]:
        seeds = figures["seeds"]
        correlations = [seed.get("length_correlation") for seed in seeds]
        return [
            f"`{name}`",
            f"{figures['cost']:g}" if figures["rule"] in ("dact", "act") else "",
            interval([100 * seed["accuracy"] for seed in seeds], ".2f"),
            interval([seed["mean_steps"] for seed in seeds], ".2f"),
            "" if None in correlations else interval(correlations, ".2f"),
        ]

    models = sorted(
        stored.study(f"{kind}-zoo").items(),
        key=lambda item: (item[1]["rule"], item[1]["cost"] or 0, item[1]["mean_steps"]),
    )
    table(
        ["Model", "Cost", "Right, %", "Mean steps", "Steps with length"],
        (row(*item) for item in models),
    )


def digits(view: str) -> None:
    study = stored.study("digits")

    def cell(model: dict, turn: int) -> str:
        accuracy, steps = (
            mean(seed[view][turn][key] for seed in model["seeds"]) for key in ("accuracy", "steps")
        )
        return f"{accuracy:.1%}, {steps:.1f}"

    table(
        [
            "Turned " + {"fixed": "by", "up_to": "up to"}[view],
            "Prior's mean",
            *(f"{angle}°" for angle in study["angles"]),
        ],
        (
            [
                f"`{name}`",
                f"{model['prior_mean']:.1f}" if "prior_mean" in model else "",
                *(cell(model, turn) for turn in range(len(study["angles"]))),
            ]
            for name, model in study["models"].items()
        ),
    )


def attention() -> None:
    def row(name: str, figures: dict) -> list[object]:
        shares = (f"{figures[key]:.2f}" for key in ("steps_matching", "sets_found", "entropy", "agreement"))
        return [f"`{name}`", *shares, ", ".join(f"{curve[2]:.2f}" for curve in figures["deletion"].values())]

    head = ["Model", "Steps on a set", "Sets found", "Entropy", "Agreement", "After deletion"]
    table(head, (row(*item) for item in stored.study("attention")["models"].items()))


if __name__ == "__main__":
    zoo("clevr")
    attention()
    zoo("photo")
    digits("fixed")
    digits("up_to")
