"""Our scripts, styles and pages as text, for places that cannot fetch a file: an export, a notebook, Streamlit.

The scripts are ES modules. `linked` follows their imports, so nobody needs Node or a build step.
"""

import base64
import html
import json
import os
import re
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent
# eslint.config.js allows only these forms.
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(\.[^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export (?=(?:async function|function|const) (\w+))", re.MULTILINE)


@cache
def linked(entry: str | Path) -> str:
    """One module that exports what `entry` does. Each that it imports runs first, once, in a scope of its own.

    `entry` is a path, or the name of a file in this folder.
    """
    imported: dict[str, str] = {}

    def source(path: Path) -> str:
        return _IMPORT.sub(
            lambda line: f'const {line[1].replace(" as ", ": ")} = modules["{load(path.parent / line[2])}"];',
            path.read_text("utf-8"),
        )

    def load(path: Path) -> str:
        name = Path(os.path.relpath(path, FOLDER)).as_posix()
        if name not in imported:
            text = source(path)
            exported = ", ".join(_EXPORT.findall(text))
            imported[name] = f"{_EXPORT.sub('', text)}return {{ {exported} }};"
        return name

    own = source(FOLDER / entry)
    scopes = [f'modules["{name}"] = (() => {{\n{body}\n}})();' for name, body in imported.items()]
    return "\n".join(["const modules = {};", *scopes, own])


@cache
def stylesheet(*names: str) -> str:
    """These styles of this folder, such as "viewer", as one sheet."""
    return "\n".join((FOLDER / f"{name}.css").read_text("utf-8") for name in names)


def as_script(value: object) -> str:
    """As JavaScript, in which users' text cannot end the script."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def deflated(value: object) -> str:
    """As the text that `inflate` in dom.js reads."""
    return base64.b64encode(zlib.compress(as_script(value).encode(), 4)).decode()


def page(title: str, body: str, styles: Sequence[str], entry: str, call: str) -> str:
    """One file that works offline, and that is not allowed to fetch anything. `call` runs in `entry`'s scope."""
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<link rel="icon" href="data:,">
<title>{html.escape(title)} · adaptviz</title>
<style>:root {{ color-scheme: light dark; background: Canvas; }} body {{ margin: 0 auto; padding: 12px; max-width: 1400px; }}
{stylesheet(*styles)}</style></head>
<body>{body}
<script type="module">{linked(entry)}
{call}
new ResizeObserver(() => frameElement?.style.setProperty("height", `${{document.body.offsetHeight + 4}}px`)).observe(document.body);
</script></body></html>
"""


def framed(content: str, title: str) -> str:
    """A page for a notebook: in a frame, which keeps the notebook's styles and keys apart from ours."""
    return f'<iframe title="{title}" style="width: 100%; height: 760px; border: 0" srcdoc="{html.escape(content)}"></iframe>'
