import json
from pathlib import Path

from stand_in_hub import point_at, serving
from tiny_classifiers import save_text_classifier

NOTEBOOK = Path(__file__).parents[2] / "examples" / "stopping.ipynb"
NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def test_the_notebook_runs_as_it_is_with_a_tiny_model_under_distilberts_name(tmp_path, monkeypatch, capsys):
    save_text_classifier(tmp_path / "tiny", "distilbert", hidden_dim=32)
    files = {f"{NAME}/{path.name}": path.read_bytes() for path in (tmp_path / "tiny").iterdir()}
    cells, names = json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"], {}
    monkeypatch.chdir(tmp_path)
    with serving(files) as hub:
        point_at(hub, monkeypatch, tmp_path / "cache")
        for cell in cells:
            if cell["cell_type"] == "code":
                exec("".join(cell["source"]), names)
    printed = capsys.readouterr().out
    assert "Confidence: cat, at step 2\nPatience: dog, at step 5\nFixed: dog, at step 6" in printed
    easy, hard = (int(line.split()[0]) for line in printed.splitlines() if " steps: " in line and "?" in line)
    assert (
        easy < hard and "times as fast as the plain model" in printed and names["fast"].rule == names["rule"]
    )
