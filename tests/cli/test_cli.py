import json
import subprocess
import sys

import pytest
from conftest import QUESTION

import adaptviz
from adaptviz.tasks.digits.samples import sample_digit


@pytest.fixture
def file(picture, tmp_path):
    picture.save(tmp_path / "scene.png")
    return tmp_path / "scene.png"


def test_models_lists_the_named_ones(run):
    rows = {row["name"]: row for row in json.loads(run("models", "--json")[1])}
    rules = {
        "clevr-dact": "dact",
        "clevr-act": "act",
        "clevr-pondernet": "pondernet",
        "clevr-mac": "fixed",
        "mnist-pondernet": "pondernet",
        "photo-dact": "dact",
    }
    assert {name: rows[name]["rule"] for name in rules} == rules
    assert all(rows[name]["accuracy"] > 0.9 and rows[name]["mean_steps"] >= 1 for name in rules)
    first, _, every = run("models")[1].partition("\nAll")
    listed = [line.split()[0] for line in every.splitlines() if line.startswith("  ")]
    assert rows["clevr-dact"]["title"] in first and "clevr-mac" not in first and "For a Sudoku" in every
    assert listed == [name for name, row in rows.items() if "renamed" not in row]


@pytest.mark.parametrize("name", ["clevr-dact", "clevr-act", "clevr-pondernet", "clevr-mac"])
def test_ask_json(run, file, scene, name):
    code, out, _ = run("ask", file, "How many cubes are there?", "--model", name, "--json")
    result = json.loads(out)
    assert (code, result["answer"], result["warnings"]) == (0, str(sum(t.shape == "cube" for t in scene)), [])
    assert sum(result["probabilities"].values()) == pytest.approx(1, abs=1e-4)
    assert 1 <= result["steps"] <= len(result["trace"]) == 12
    assert {"color", "size", "shape", "material", "center"} <= set(result["objects"][0])
    for step in result["trace"]:
        assert 0 <= step["gate"] <= 1 and 0 <= step["p"] <= 1
        assert (len(step["word_attention"]), len(step["image_attention"])) == (5, len(scene))
        assert sum(step["image_attention"]) == pytest.approx(1, abs=1e-4)


def test_ask_writes_files_that_export_reads(run, file, tmp_path):
    saved = tmp_path / "a.trace"
    assert (
        run(
            "ask",
            file,
            QUESTION,
            "--save",
            saved,
            "--html",
            tmp_path / "a.html",
            "--export",
            tmp_path / "a.gif",
            "--explain",
            "halting",
        )[0]
        == 0
    )
    assert adaptviz.Trace.load(saved).question == QUESTION
    assert "Why it goes on or stops" in (tmp_path / "a.html").read_text()
    assert run("export", saved, "--chart", "bounds", "-o", tmp_path / "bounds.pdf")[0] == 0
    assert (
        run("export", "clevr-act", "clevr-dact", "--chart", "length", "-o", tmp_path / "length.svg")[0] == 0
    )
    assert [(tmp_path / name).read_bytes()[:4] for name in ("a.gif", "bounds.pdf", "length.svg")] == [
        b"GIF8",
        b"%PDF",
        b"<?xm",
    ]


def test_a_digit_needs_no_question(run, tmp_path):
    sample_digit("7").save(tmp_path / "seven.png")
    assert (
        json.loads(run("ask", tmp_path / "seven.png", "--model", "mnist-pondernet", "--json")[1])["answer"]
        == "7"
    )


def test_refusals_are_one_line_with_the_cause(refused, file, tmp_path):
    assert "Type a question" in refused("ask", file)
    assert "No such file" in refused("ask", tmp_path / "none.png", QUESTION)
    assert "Is a directory" in refused("ask", tmp_path, QUESTION)
    assert "No model or file" in refused("ask", file, QUESTION, "--model", "clevr-dacts")
    assert "another kind of file" in refused("ask", file, QUESTION, "--model", file)
    assert "answers nothing on its own" in refused("ask", file, QUESTION, "--model", "clevr-detector")
    assert "does not apply" in refused("ask", file, QUESTION, "--model", "clevr-act", "--bound", "tight")
    assert "Cannot write" in refused("ask", file, QUESTION, "--save", tmp_path / "no" / "folder")
    assert "Cannot export" in refused("ask", file, QUESTION, "--export", tmp_path / "a.docx")
    assert "from 1 to 65535" in refused("--port", "0")
    assert "no recipe" in refused("train", "clevr")


def test_the_library_loads_neither_the_app_nor_the_training_extra():
    code = "import sys, adaptviz; [getattr(m, n) for m in (adaptviz, adaptviz.figures) for n in m.__all__]; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "adaptviz.analysis.attribution" in loaded
    assert not {"streamlit", "lightning", "numba", "transformers"} & set(loaded)
