"""`adaptviz models`."""

from __future__ import annotations

import json
from argparse import Namespace
from typing import TYPE_CHECKING

from adaptviz.cli.flags import json_flag
from adaptviz.core.task import Command
from adaptviz.tasks.catalog import TASKS

if TYPE_CHECKING:
    pass


def _run(args: Namespace) -> None:
    from adaptviz.tasks.registry import shipped_cards

    rows = [
        {"name": name, "rule": card.rule["name"], **card.scores} for name, card in shipped_cards().items()
    ]
    if args.json:
        by_name = {row["name"]: row for row in rows}
        renamed = {old: new for task in TASKS for old, new in task.renamed.items()}
        print(
            json.dumps(rows + [by_name[new] | {"name": old, "renamed": new} for old, new in renamed.items()])
        )
        return
    print(f"{'name':24} {'rule':10} accuracy  mean steps  measured on")
    for row in rows:
        print(
            f"{row['name']:24} {row['rule']:10} {row['accuracy']:8.2%}  {row['mean_steps']:10.2f}  {row['data']}"
        )


COMMAND = Command("models", "list the shipped models", json_flag, _run)
