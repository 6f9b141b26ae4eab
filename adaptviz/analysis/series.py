"""Which evaluations are seeds of one set-up, which set-ups are one method, and what each is called."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from os.path import commonprefix

from adaptviz.analysis.estimates import Estimate, Sample
from adaptviz.analysis.measures import Measure, Paired, Runs, listed
from adaptviz.core.evaluation import Evaluation
from adaptviz.errors import InputError
from adaptviz.halting import Fixed, Rule, Threshold

_NUMBER = re.compile(
    r"[-_ /,(]*(?:(?<![a-z])(?:seed|run|s)[-_ =]?)?\d+(?:\.\d+)?(?:e-\d+)?\)?", re.IGNORECASE
)


def _unnumbered(result: Evaluation) -> str:
    return _NUMBER.sub("", result.model)


def _series_key(result: Evaluation) -> Hashable:
    """A study says which runs belong together. Others do if only a number in their names sets them apart."""
    first_step = None if result.costs is None else f"{result.costs[0, 1]:.3g}"
    said = result.details.get("series") or (_unnumbered(result), first_step)
    return said, repr(result.rule), result.max_steps, bool(result.details.get("oracle"))


def _gathered(results: Sequence[Evaluation], key: Callable[[Evaluation], Hashable]) -> list[list[Evaluation]]:
    groups: dict[Hashable, list[Evaluation]] = {}
    for result in results:
        groups.setdefault(key(result), []).append(result)
    return list(groups.values())


def distinct_runs(runs: Sequence[Evaluation]) -> list[Evaluation]:
    """Each once. The same weights under the same rule would pass for two seeds that agree."""

    def content(run: Evaluation) -> Hashable:
        return run.details.get("weights") or id(run), repr(run.rule), run.table["steps"].to_numpy().tobytes()

    return [group[0] for group in _gathered(runs, content)]


def series(results: Sequence[Evaluation]) -> list[list[Evaluation]]:
    """A list of seeds for each set-up, in the order given. Seeds have the same examples, and other weights."""
    found = []
    for runs in _gathered(results, lambda r: (_series_key(r), frozenset(r.ids.tolist()))):
        seeds = distinct_runs(runs)
        found += [seeds, *([run] for run in runs if run not in seeds)]
    return found


def series_name(runs: Sequence[Evaluation]) -> str:
    """What the seeds' names have in common."""
    names = list(dict.fromkeys(run.model for run in runs))
    said = {run.details.get("series") for run in runs}
    if len(said) == 1 and all(said) and len(names) > 1:
        return str(*said)
    start = commonprefix(names)  # noqa: RUF071 (these are no paths)
    if start in names:
        return start
    return re.sub(r"[-_ /,(]*((?<![a-z])(seed|run|s)[-_ =]?)?[\d.]*$", "", start) or runs[0].rule.label


def rule_title(rule: Rule) -> str:
    """Its label, with its threshold if it has one."""
    if rule == Fixed():
        return "Every step"
    return f"{rule.label} {rule.threshold:g}" if isinstance(rule, Threshold) else rule.label


def distinct_names(
    groups: Sequence[Evaluation | Sequence[Evaluation]], files: Sequence[str] = ()
) -> list[str]:
    """A name for each evaluation or list of seeds, with what tells them apart where two are alike."""
    firsts = [group if isinstance(group, Evaluation) else group[0] for group in groups]
    names = [group.model if isinstance(group, Evaluation) else series_name(group) for group in groups]
    for more in (
        [r.rule.label for r in firsts],
        [rule_title(r.rule) if r.rule.ponder_cost is None else f"τ={r.rule.ponder_cost:g}" for r in firsts],
        files or [r.data for r in firsts],
        [str(i + 1) for i in range(len(firsts))],
    ):
        kinds = Counter(name for name, _ in set(zip(names, more, strict=True)))
        names = [
            f"{name} ({extra})" if kinds[name] > 1 and extra else name
            for name, extra in zip(names, more, strict=True)
        ]
    return names


@dataclass(frozen=True, kw_only=True)
class Point:
    """One set-up, over its seeds. Each estimate has the mean, its interval, and every seed's own value."""

    name: str
    runs: Sequence[Evaluation]
    effort: Estimate
    """Steps, or cost."""
    score: Estimate | None
    """Accuracy, or without labels, agreement with the last step. None if neither is known."""

    @property
    def rule(self) -> Rule:
        return self.runs[0].rule


@dataclass(frozen=True, kw_only=True)
class Curve:
    """One method at each of its costs, thresholds or depths, the cheapest first."""

    name: str
    points: Sequence[Point]


def curves(evaluations: Runs, *, cost: bool = False) -> list[Curve]:
    """A curve for each method, measured on the examples that all of the evaluations share."""
    results = listed(evaluations, "A frontier")
    paired = Paired.of(results)
    effort: Measure = "cost" if cost else "steps"
    if reason := paired.lacks(effort):
        raise InputError(reason)
    score = paired.score
    samples = {measure: paired.sample(measure) for measure in (effort, score) if measure}

    def measured(runs: Sequence[Evaluation], measure: Measure) -> Estimate:
        whole, places = samples[measure], [results.index(run) for run in runs]
        return paired.summarise(measure, Sample(whole.totals[places], whole.counts[places], whole.clusters))

    methods: dict[tuple[str, str], list[Point]] = {}
    set_ups = _gathered(results, _series_key)
    for runs, name in zip(set_ups, distinct_names(set_ups), strict=True):
        seeds = distinct_runs(runs)
        point = Point(
            name=name, runs=seeds, effort=measured(seeds, effort), score=score and measured(seeds, score)
        )
        method = runs[0].details.get("method") or _unnumbered(runs[0]), point.rule.label
        methods.setdefault(method, []).append(point)
    return [
        Curve(name=name, points=sorted(points, key=lambda point: point.effort.value))
        for name, points in zip(_method_names(methods), methods.values(), strict=True)
    ]


def _method_names(methods: dict[tuple[str, str], list[Point]]) -> list[str]:
    """What a study calls it, or else its rule, and its model where that alone does not tell."""
    models, rules = (Counter(part) for part in zip(*methods, strict=True))
    names = []
    for (model, rule), points in methods.items():
        if points[0].runs[0].details.get("method") or (rules[rule] > 1 and model):
            names.append(f"{model} ({rule})" if models[model] > 1 else model)
        else:
            names.append(rule)
    return names
