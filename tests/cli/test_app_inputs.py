"""`adaptviz [--model MODEL] [FILE_OR_FOLDER ...]`, up to where the server starts."""

from pathlib import Path

import pytest

import adaptviz
from adaptviz.cli.app_inputs import read_inputs
from adaptviz.cli.arguments import parse
from adaptviz.cli.serve import serve
from adaptviz.ui.opened import CommandLine


@pytest.mark.parametrize(
    ("line", "models", "files"),
    [
        ("", [], []),
        ("--port 9000 --no-browser", [], []),
        ("runs --model a.py:f a.trace --model=b --port 9000", ["a.py:f", "b"], ["runs", "a.trace"]),
        ("--model ask ./ask", ["ask"], ["ask"]),
    ],
)
def test_files_and_flags_come_in_any_order(line, models, files):
    args = parse(line.split())
    assert (args.run, args.app_models, args.app_files) == (serve, models, list(map(Path, files)))


def test_what_cannot_be_opened_is_refused_before_the_app_starts(refused, tmp_path):
    (tmp_path / "notes.txt").write_text("words")
    (tmp_path / "mine.py").write_text("def build():\n    return 1 / 0\n")
    assert "evalute is neither a command nor a file" in refused("evalute")
    assert "notes.txt: This file is not an adaptviz trace" in refused(tmp_path / "notes.txt")
    assert "mine.py, line 2" in refused("--model", f"{tmp_path}/mine.py:build")
    assert "Put --model after the command" in refused("--model", "clevr-act", "models")


def test_a_folder_opens_its_files_and_names_those_that_it_cannot(tmp_path):
    trace = adaptviz.Trace([[0, 1]], model="mine")
    for run in "ab":
        (tmp_path / run).mkdir()
        adaptviz.Evaluation.from_traces([trace]).save(tmp_path / run / "test.parquet")
    trace.save(tmp_path / "one.trace")
    (tmp_path / "cut.parquet").write_bytes(b"PAR1")
    read_inputs(given := CommandLine(), ["clevr-act"], [tmp_path])
    assert list(given.things) == ["clevr-act", "a/test.parquet", "b/test.parquet", "one.trace"]
    assert given.things["a/test.parquet"].model == "mine" and given.first_page == "Compare"
    assert given.model == "clevr-act" and len(given.skipped) == 1 and "cut.parquet" in given.skipped[0]
