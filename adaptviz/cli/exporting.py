"""`adaptviz export`."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

from adaptviz import figures
from adaptviz.core.evaluation import Evaluation
from adaptviz.core.trace import Trace
from adaptviz.core.training_run import TrainingRun
from adaptviz.errors import InputError
from adaptviz.figures import exports as files
from adaptviz.figures.run_charts import training_figures, training_table
from adaptviz.tasks.opening import open_file, shipped_evaluation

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


def _of_training(runs: list[TrainingRun], args: Namespace) -> files.Exportable:
    if args.output.suffix.lower() == ".csv" and not args.chart:
        return training_table(runs)
    charts = {title.lower(): chart for title, chart in training_figures(runs).items()}
    if (name := (args.chart or "stops").lower()) not in charts:
        raise InputError(f"There is no chart {args.chart!r} here. There are: {', '.join(map(repr, charts))}.")
    return charts[name]


def export(args: Namespace) -> None:
    opened = [shipped_evaluation(name) or open_file(name) for name in args.files]
    traces = [thing for thing in opened if isinstance(thing, Trace)]
    results = [thing for thing in opened if isinstance(thing, Evaluation)]
    runs = [thing for thing in opened if isinstance(thing, TrainingRun)]
    write = partial(
        files.export,
        path=args.output,
        width=args.width,
        font_size=args.font_size,
        models=args.models,
        steps=args.steps,
        step=args.step,
        position=None if args.position is None else args.position - 1,
        captions=not args.no_captions,
    )
    if len(traces) == len(opened):
        write(traces, chart=args.chart, cost=args.in_cost)
    elif len(runs) == len(opened):
        write(_of_training(runs, args))
    elif len(results) < len(opened):
        raise InputError("Give one or more traces, or one or more evaluations, or one or more training runs.")
    elif args.chart and args.chart not in _COMPARISONS:
        raise InputError(f"There is no chart {args.chart!r} here. There are: {', '.join(_COMPARISONS)}.")
    elif args.output.suffix.lower() == ".csv" and len(results) == 1 and not args.chart:
        write(results[0])
    else:
        write(_COMPARISONS[args.chart or "heatmaps"](results, cost=args.in_cost))
