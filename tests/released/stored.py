"""What released commits wrote, and what they said of it."""

import json
from pathlib import Path

import pytest


def written_by(commit):
    folder = Path(__file__).parent / commit
    return folder, json.loads((folder / "expected.json").read_text())


def assert_holds(now, then):
    """Later releases may add keys, and may round otherwise."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for a, b in zip(now, then, strict=True):
            assert_holds(a, b)
    else:
        assert now == (pytest.approx(then, abs=1e-5, nan_ok=True) if isinstance(then, float) else then)
