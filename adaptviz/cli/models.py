"""`adaptviz models`."""

import json
from argparse import Namespace

from adaptviz.cli.flags import json_flag
from adaptviz.core.task import Command
from adaptviz.tasks.catalog import TASKS


def _run(args: Namespace) -> None:
    from adaptviz.tasks.registry import first_choices, model_groups, shipped_cards

    cards, groups, titles = shipped_cards(), model_groups(), first_choices()
    rows = {
        name: {"name": name, "rule": cards[name].rule["name"], "task": group.task.kind, **cards[name].scores}
        | ({"title": titles[name]} if name in titles else {})
        for group in groups
        for name in (*group.first, *group.others)
        if name in cards
    }
    if args.json:
        renamed = [rows[new] | {"name": old, "renamed": new} for t in TASKS for old, new in t.renamed.items()]
        print(json.dumps([*rows.values(), *renamed]))
        return
    width = max(map(len, [*rows, *titles]))
    print("Start with these.")
    for task, first, _ in groups:
        if first:
            print(f"\nFor {task.title}:")
            print(*(f"  {name:{width}}  {title}" for name, title in first.items()), sep="\n")
    print(
        f"\n\n{'All, with sweeps and variants.':{width + 2}}  {'rule':10} accuracy  mean steps  measured on"
    )
    for task, first, others in groups:
        if shipped := [rows[name] for name in (*first, *others) if name in rows]:
            print(f"\nFor {task.title}:")
        for row in shipped:
            accuracy = "" if row.get("accuracy") is None else f"{row['accuracy']:.2%}"
            steps = "" if row.get("mean_steps") is None else f"{row['mean_steps']:.2f}"
            print(
                f"  {row['name']:{width}}  {row['rule']:10} {accuracy:>8}  {steps:>10}  {row.get('data', '')}"
            )


COMMAND = Command("models", "list the shipped models, by what they take", json_flag, _run)
