"""Our scripts and styles as text, for places that cannot fetch a file: an exported page, a notebook, Streamlit.

The scripts are ES modules. `linked` follows their imports, so nobody needs Node or a build step.
"""

import os
import re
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
