"""How several models' stops differ, in words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from adaptviz.analysis.estimates import share
from adaptviz.analysis.grouping import ROW_NAMES, Grouping

FEWEST = 10
"""A row with fewer examples is singled out only if no larger one differs."""


def summary(names: Sequence[str], tables: Sequence[pd.DataFrame], means: pd.DataFrame, by: Grouping) -> str:
    """From what `grouped` counted for each model, and the mean steps [rows, models]."""
    one, several = ROW_NAMES[by]
    each = [_described(name, tables[i], means[i], one) for i, name in enumerate(names)]
    described = f"{'; '.join(each)}."
    if len(names) < 2:
        return described
    shared = means[means.count(axis=1) > 1]
    if shared.empty:
        return f"{described} They have no {one} in common."
    gaps = shared.max(axis=1) - shared.min(axis=1)
    if len(shared) == 1:
        return described
    if not gaps.any():
        return f"{described} They take equally many steps in every {one}."
    sizes = tables[0]["row"].value_counts().reindex(gaps.index)
    telling = gaps[(sizes >= FEWEST) & (gaps > 0)]
    row = (telling if len(telling) else gaps).idxmax()
    widest = shared.loc[[row]].to_numpy(float)[0]
    least, most = int(np.nanargmin(widest)), int(np.nanargmax(widest))
    counted = "example" if tables[0]["position"].iloc[0] < 0 else "position"
    size = min(int((tables[i]["row"] == row).sum()) for i in (least, most))
    return (
        f"{described} {_longer(names, shared, several)}They differ most on “{row}” ({_count(size, counted)}): "
        f"{widest[least]:.1f} steps for {names[least]}, and {widest[most]:.1f} for {names[most]}."
    )


def _count(number: int, noun: str) -> str:
    return f"one {noun}" if number == 1 else f"{number:,} {noun}s"


def _described(name: str, table: pd.DataFrame, means: "pd.Series[float]", one: str) -> str:
    span = f" ({means.min():.1f} to {means.max():.1f} by {one})" if means.count() > 1 else ""
    right = f" and is {share(table['right'].mean())} right" if table["right"].count() else ""
    return f"{name} takes {table['steps'].mean():.1f} steps{span}{right}"


def _longer(names: Sequence[str], means: pd.DataFrame, several: str) -> str:
    """Which of the first two models takes longer more often."""
    gaps = (means[1] - means[0]).dropna()
    if not gaps.any():
        return ""
    slower, faster = (1, 0) if (gaps > 0).sum() >= (gaps < 0).sum() else (0, 1)
    count = (means[slower] > means[faster]).sum()
    return f"{names[slower]} takes longer than {names[faster]} in {count} of {len(gaps)} {several}. "
