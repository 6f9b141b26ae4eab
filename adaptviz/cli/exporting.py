"""`adaptviz export`."""

from argparse import Namespace
from collections.abc import Callable

from adaptviz import figures
from adaptviz.analysis import stored
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.trace import Trace
from adaptviz.errors import InputError
from adaptviz.figures import exports as files
from adaptviz.tasks.opening import open_file

_COMPARISONS: dict[str, Callable[..., files.Exportable]] = {
    "heatmaps": figures.step_heatmaps,
    "difference": lambda results, cost: figures.step_heatmaps(results, difference=True, cost=cost),
    "accuracy": figures.accuracy_against_steps,
    "distributions": figures.halting_distributions,
    "cost": figures.steps_against_cost,
    "length": figures.steps_against_length,
    "curves": lambda results, cost: figures.learning_curves(results),
    "replay": lambda results, cost: figures.rule_replay(results[0], cost=cost),
}


def export(args: Namespace) -> None:
    opened = [
        stored.evaluation(name) if name in stored.evaluation_names() else open_file(name)
        for name in args.files
    ]
    first, results = opened[0], [thing for thing in opened if isinstance(thing, Evaluation)]
    if len(results) < len(opened) and not (len(opened) == 1 and isinstance(first, Trace)):
        raise InputError("Give one trace, or one or more evaluations.")
    charts = figures.trace_figures(first) if isinstance(first, Trace) else _COMPARISONS
    if args.chart and args.chart not in charts:
        raise InputError(f"There is no chart {args.chart!r} here. There are: {', '.join(charts)}.")
    if isinstance(first, Trace):
        files.export(charts[args.chart] if args.chart else first, args.output)
    elif args.output.suffix.lower() == ".csv" and len(results) == 1 and not args.chart:
        files.export(results[0], args.output)
    else:
        files.export(_COMPARISONS[args.chart or "heatmaps"](results, cost=args.in_cost), args.output)
