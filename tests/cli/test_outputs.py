import os
import shlex
import shutil
from pathlib import Path

import pytest

from adaptviz.cli.arguments import parser
from adaptviz.cli.outputs import FILES, check_outputs
from adaptviz.core import checkpoint


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data/val").mkdir(parents=True)
    Path("data/val/a.png").write_text("kept")
    Path("input.csv").write_text("kept")
    Path("soft.csv").symlink_to("input.csv")
    os.link("input.csv", "hard.csv")
    Path("here").symlink_to(".")


@pytest.mark.parametrize(
    "output", ["input.csv", "data/../input.csv", "here/input.csv", "soft.csv", "hard.csv"]
)
@pytest.mark.parametrize(
    "command",
    [
        "ask input.csv why --export {}",
        "ask input.csv why --save {}",
        "ask p why --model input.csv --html {}",
        "ask p why --model input.csv:factory --save {}",
        "evaluate --questions input.csv --save {}",
        "evaluate --questions q --scenes input.csv --save {}",
        "export clevr-act input.csv -o {}",
        "import-dact input.csv --vocab v --rule act -o {}",
        "import-dact w --vocab input.csv --rule act -o {}",
    ],
)
def test_an_input_is_never_overwritten(refused, command, output):
    assert "would overwrite the input input.csv" in refused(*command.format(output).split())
    assert Path("input.csv").read_text() == "kept"


@pytest.mark.parametrize("images", ["data", "links", "linked"])
def test_nor_is_a_file_in_an_input_folder(refused, images):
    Path("links").mkdir()
    Path("links/b.png").symlink_to("../data/val/a.png")
    Path("linked").mkdir()
    Path("linked/val").symlink_to("../data/val")
    assert f"an input in {images}" in refused("evaluate", "--images", images, "--save", "data/val/a.png")


def test_nor_is_a_model_that_is_named(refused, monkeypatch):
    Path("shipped").mkdir()
    copy = shutil.copy(checkpoint.SHIPPED / "mnist-dact.safetensors", "shipped")
    monkeypatch.setattr(checkpoint, "SHIPPED", Path("shipped"))
    assert "overwrite an input" in refused("ask", "input.csv", "--model", "mnist-dact", "--save", copy)
    assert "input models" in refused("study", "digits", "--models", "shipped", "--out", "here/shipped")


@pytest.mark.parametrize("flags", ["--save a --html here/a", "--export a.gif --export ./a.gif"])
def test_two_outputs_of_one_name(refused, flags):
    assert "Two outputs" in refused("ask", "input.csv", "why", *flags.split())


@pytest.mark.parametrize("output", ["data/last.parquet", "data/new.result", "input.csv"])
def test_what_is_not_read_may_be_written(output):
    Path("data/last.parquet").touch()
    assert check_outputs(parser().parse_args(shlex.split(f"evaluate --images data --save {output}"))) is None


def test_every_flag_that_writes_a_file_is_checked():
    commands = next(action.choices for action in parser()._actions if isinstance(action.choices, dict))
    writers = {
        action.dest
        for command in commands.values()
        for action in command._actions
        if action.metavar == "FILE"
        and ((action.help or "").startswith("write") or "-o" in action.option_strings)
    }
    assert writers == set(FILES)


@pytest.mark.parametrize(
    ("model", "name", "content"),
    [
        ("sudoku-act", "mine.csv", "puzzle\n" + "0" * 81),
        ("clevr-act", "questions.csv", "question,image\nWhy?,a.png"),
    ],
    ids=["puzzles", "questions"],
)
def test_nor_is_a_file_that_a_reader_finds_by_itself(refused, model, name, content):
    Path("data", name).write_text(content)
    assert "would overwrite an input" in refused(
        "evaluate", "--model", model, "--data", "data", "--save", f"here/data/{name}"
    )
    assert Path("data", name).read_text() == content


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("ask nothing why --export a.docx", "must end in"),
        ("export nothing -o a.docx", "must end in"),
        ("train mnist-dact --out input.csv/below", "Cannot write"),
        ("evaluate --data nothing --save data", "it is a folder"),
    ],
)
def test_what_cannot_be_written_is_refused_first(refused, command, cause):
    assert cause in refused(*command.split())
