"""Lists of an evaluation's examples, each a link to that example in the viewer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from adaptviz.core.evaluation import Evaluation
from adaptviz.ui import view
from adaptviz.ui.parts import plain

PAGE = 8
LIST_KEYS = ("cell", "row", "stop", "at", "finding", "page")
"""The parameters that say which list is open, and where."""


def open_list(parameters: Mapping[str, view.Value]) -> None:
    """From a callback: show this list in place of any other."""
    view.change({**dict.fromkeys(LIST_KEYS), **parameters})


def dialog(title: str, content: Callable[[], None]) -> None:
    """It is open for as long as the view names a list, so Back from an example returns to it."""
    st.dialog(title, width="large", on_dismiss=lambda: open_list({}))(content)()


def case(name: str, result: Evaluation, example: int) -> str:
    """How a link names the example at this place in the table."""
    return f"{name}:{result.table.index[example]}"


def _brief(text: object, most: int) -> str:
    return str(text) if len(str(text)) <= most else f"{str(text)[: most - 1]}…"


def answer(text: object) -> str:
    """An answer in quotes. A whole board or text is cut short."""
    return f"“{_brief(text, 24)}”"


def outcome(row: Any) -> str:
    """From a row with `prediction`, `answer` and `steps`, and perhaps `right`."""
    said, right = f"{answer(row.prediction)} at step {row.steps}", getattr(row, "right", pd.NA)
    if pd.isna(row.answer) or row.answer == row.prediction or (not pd.isna(right) and right):
        return said
    return f"{said}, should be {answer(row.answer)}"


def _title(result: Evaluation, example: int, position: int) -> str:
    question, image = result.table[["question", "image"]].iloc[[example]].fillna("").iloc[0]
    number = str(result.table.index[example])
    title = _brief(question, 220) or f"Example {number}{'' if image in ('', number) else f' ({image})'}"
    return title if position < 0 else f"{_brief(title, 110)} · position {position + 1}"


def example_list(
    runs: Sequence[tuple[str, Evaluation]],
    rows: pd.DataFrame,
    note: Callable[[Any], str] = outcome,
    more: view.Changes | None = None,
    key: str = "listed",
) -> None:
    """`rows` has `example`, a place in a table, and what `note` reads. It may have `position`, and `run`,
    a place in `runs`, which are evaluations with their names.

    more  further parameters for Ask, such as another rule to replay
    key   tells apart two lists that are on screen at once
    """
    pages, wanted = -(-len(rows) // PAGE), view.current().get("page")
    page = max(1, min(int(wanted[:9]) if wanted.isdecimal() else 1, pages))
    with st.container(key=key, gap="small"):
        shown: list[Any] = list(rows.iloc[(page - 1) * PAGE : page * PAGE].itertuples())
        for row in shown:
            (name, result), position = runs[getattr(row, "run", 0)], getattr(row, "position", -1)
            link = {
                "case": case(name, result, row.example),
                "position": None if position < 0 else int(position) + 1,
            }
            seed = f" · {plain(name)}" if len(runs) > 1 else ""
            label = f"{plain(_title(result, row.example, position))} → **{plain(note(row))}**{seed}"
            view.link("Ask", label, {**link, **(more or {})}, icon=":material/play_circle:", width="stretch")
    if pages > 1:
        with st.container(horizontal=True, vertical_alignment="center", key="pager"):
            st.button(
                "Previous", "previous", on_click=view.change, args=[{"page": page - 1}], disabled=page == 1
            )
            st.button("Next", "next", on_click=view.change, args=[{"page": page + 1}], disabled=page == pages)
            st.caption(f"Page {page} of {pages:,}")
