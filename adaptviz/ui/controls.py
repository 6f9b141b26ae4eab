"""Controls that each show one parameter of the view, and change it.

`key` names the parameter. `drops` names others that make no sense after a change, and `along` gives any
further changes from the new value. `formerly` maps what older links say to today's options.
Other keywords go to Streamlit's widget. A value in a link that cannot be had is named beside its control.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import streamlit as st

from adaptviz.ui import view
from adaptviz.ui.parts import plain

T = TypeVar("T")
Number = TypeVar("Number", int, float)
_LARGEST = 2**53
"""A browser's numbers are exact below this."""
Along = Callable[[Any], view.Changes]


@dataclass
class _InBrowser:
    """What a widget holds. The browser keeps its own copy, as a label, and sends it with every message."""

    value: object = None
    look: object = None
    """Its labels and limits. When they change, the browser must be told its value again."""
    superseded: list[object] = field(default_factory=list)
    """Values that we have replaced, and that a message already on its way may still carry."""


def _bound(
    key: str,
    shown: object,
    look: object,
    act: Callable[[Any], None],
    offered: Callable[[Any], bool] = lambda _: True,
) -> dict[str, Any]:
    """The keywords that make a widget show `shown`, and call `act` with what the user chooses, only."""
    state, slot = st.session_state, f"control-{key}"
    browser: _InBrowser = state.setdefault(f"{slot} in the browser", _InBrowser())
    look = st.context.url, look
    if slot not in state or state[slot] == browser.value:
        browser.superseded = []
    if slot in state and state[slot] != shown:
        browser.superseded += [state[slot], browser.value]
    # Writing for no reason would wipe out what the user has begun to type.
    if slot not in state or (state[slot], browser.value, browser.look) != (shown, shown, look):
        state[slot], browser.value, browser.look = shown, shown, look

    def choose(value: object) -> None:
        browser.value = value
        if browser.superseded:
            browser.look = None  # what we wrote may arrive after this choice
        act(value)

    def changed() -> None:
        value = state[slot]
        if value == browser.value or not offered(value):
            return
        if value in browser.superseded:
            view.unless_an_echo(partial(choose, value))
        else:
            choose(value)
            if not browser.superseded:
                view.redraw_only_what_follows(key)

    return {"key": slot, "on_change": changed}


def _setter(
    key: str, drops: Sequence[str], encode: Callable[[Any], view.Value], along: Along | None = None
) -> Callable[[Any], None]:
    return lambda value: view.change(
        {**dict.fromkeys(drops), key: encode(value), **(along(value) if along else {})}
    )


def _labels(options: Sequence[object], style: Mapping[str, Any]) -> object:
    return list(map(style.get("format_func", str), options))


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _name_missing(label: str, wanted: str, instead: object = None) -> None:
    shown = "" if instead is None else f" Showing “{instead}”."
    st.warning(plain(f"{label}: “{wanted}” is not available here.{shown}"))


def _picked(
    label: str, key: str, options: Sequence[T], default: T | None, formerly: Mapping[str, T]
) -> T | None:
    if key not in view.current():
        return default
    wanted = view.current().get(key)
    if wanted in formerly:
        return formerly[wanted]
    for option in options:
        if str(option) == wanted:
            return option
    if wanted:
        _name_missing(label, wanted, default)
    return default


def _one_of(
    widget: Callable[..., object],
    label: str,
    key: str,
    options: Iterable[T],
    default: T | None,
    drops: Sequence[str],
    along: Along | None = None,
    formerly: Mapping[str, T] | None = None,
    **style: Any,
) -> T:
    listed = list(options)
    first = listed[0] if default is None else default
    picked = _picked(label, key, listed, first, formerly or {})
    assert picked is not None

    def offered(value: object) -> bool:
        return value in listed or bool(value and style.get("accept_new_options"))

    # An option that was typed must come back under its label.
    look = _labels(listed, style), style.get("accept_new_options") and [picked]
    widget(label, listed, **_bound(key, picked, look, _setter(key, drops, _text, along), offered), **style)
    return picked


def select(
    label: str,
    key: str,
    options: Iterable[T],
    default: T | None = None,
    *,
    drops: Sequence[str] = (),
    **style: Any,
) -> T:
    """One of `options`, from a drop-down list. The default is the first."""
    return _one_of(st.selectbox, label, key, options, default, drops, **style)


def select_slider(
    label: str, key: str, options: Iterable[T], default: T, *, drops: Sequence[str] = (), **style: Any
) -> T:
    """One of `options`, on a slider."""
    return _one_of(st.select_slider, label, key, options, default, drops, **style)


def menu(label: str, key: str, options: Iterable[T], act: Callable[[T], None], **style: Any) -> None:
    """A drop-down list of things to do. It is empty again once one is picked; `act` changes the view."""
    listed = list(options)
    bound = _bound(key, None, _labels(listed, style), act, listed.__contains__)
    st.selectbox(label, listed, None, **bound, **style)


def tabs(
    label: str,
    key: str,
    options: Iterable[T],
    default: T | None = None,
    *,
    drops: Sequence[str] = (),
    **style: Any,
) -> T:
    """One of `options`, from a row of buttons. The default is the first."""
    style = {"required": True, "label_visibility": "collapsed", **style}
    return _one_of(st.segmented_control, label, key, options, default, drops, **style)


def pills(
    label: str,
    key: str,
    options: Iterable[str],
    default: str | None,
    *,
    drops: Sequence[str] = (),
    **style: Any,
) -> str | None:
    """One of `options`, or none."""
    listed = list(options)
    wanted = view.current().get(key, default or "")
    picked = wanted if wanted in listed else None
    act, look = _setter(key, drops, _text), _labels(listed, style)
    st.pills(label, listed, **_bound(key, picked, look, act, [*listed, None].__contains__), **style)
    if wanted and not picked:
        _name_missing(label, wanted)
    return picked


def multiselect(
    label: str,
    key: str,
    options: Iterable[str],
    default: Sequence[str] = (),
    *,
    drops: Sequence[str] = (),
    formerly: Mapping[str, str] | None = None,
    **style: Any,
) -> list[str]:
    """Several of `options`. Nothing stands in for one that is missing."""
    listed = list(options)
    named = view.current().get_all(key) if key in view.current() else default
    wanted = list(dict.fromkeys((formerly or {}).get(name, name) for name in named))
    picked = [name for name in wanted if name in listed][: style.get("max_selections")]
    act, look = _setter(key, drops, list), _labels(listed, style)
    st.multiselect(label, listed, **_bound(key, picked, look, act, set(listed).issuperset), **style)
    for name in wanted:
        if name not in picked:
            _name_missing(label, name)
    return picked


def is_on(key: str, default: bool = False) -> bool:
    """What the `toggle` of this key says, for a control that stands before it."""
    return view.current().get(key, str(default)).lower() == "true"


def toggle(label: str, key: str, default: bool = False, *, drops: Sequence[str] = (), **style: Any) -> bool:
    """On or off."""
    on = is_on(key, default)
    st.toggle(label, **_bound(key, on, label, _setter(key, drops, bool)), **style)
    return on


def slider(
    label: str,
    key: str,
    least: Number,
    most: Number,
    default: Number,
    step: Number | None = None,
    *,
    drops: Sequence[str] = (),
    stretch: bool = False,
    **style: Any,
) -> Number:
    """A number from `least` to `most`, of their type. With `stretch`, a link may go beyond them."""
    wanted = _number(label, key, type(least)(default))
    if stretch:
        least, most = min(least, wanted), max(most, wanted)
    shown = min(max(wanted, least), most)
    if shown != wanted and key in view.current():
        _name_missing(label, str(wanted), shown)
    bound = _bound(key, shown, (least, most, step), _setter(key, drops, type(least)))
    st.slider(label, least, most, step=step, **bound, **style)
    return shown


def number(label: str, key: str, default: Number) -> Number:
    """Any number of the default's type."""
    shown = _number(label, key, default)
    bound = _bound(key, shown, type(default), _setter(key, (), type(default)))
    st.number_input(label, format="%d" if isinstance(default, int) else "%g", **bound)
    return shown


def _number(label: str, key: str, default: Number) -> Number:
    if key not in view.current():
        return default
    with suppress(ValueError):
        wanted = float(view.current().get(key))
        if abs(wanted) < _LARGEST and type(default)(wanted) == wanted:
            return type(default)(wanted)
    _name_missing(label, view.current().get(key), default)
    return default


def text(
    label: str,
    key: str,
    default: str = "",
    *,
    drops: Sequence[str] = (),
    multiline: bool = False,
    **style: Any,
) -> str:
    """What the user typed."""
    shown = view.current().get(key, default)
    typed(label, key, shown, _setter(key, drops, str), multiline=multiline, **style)
    return shown


def typed(
    label: str, key: str, shown: str, act: Callable[[str], None], *, multiline: bool = False, **style: Any
) -> None:
    """A box whose text the URL does not hold as it stands. `act` changes the view."""
    widget = st.text_area if multiline else st.text_input
    widget(label, **_bound(key, shown, multiline, act), **style)
