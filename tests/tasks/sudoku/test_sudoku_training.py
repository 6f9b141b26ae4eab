import json

import torch

import adaptviz
from adaptviz.tasks.sudoku.board import repeats
from adaptviz.tasks.sudoku.lab.generate import generate
from adaptviz.tasks.sudoku.lab.train import inherit
from adaptviz.tasks.sudoku.network import SudokuNet
from adaptviz.tasks.sudoku.solver import solutions


def test_a_generated_puzzle_has_one_solution_that_keeps_the_rules():
    puzzles = generate(12, seed=5)
    assert len(puzzles.solutions.unique(dim=0)) == 12 and 0 < puzzles.beyond_singles.sum() < 12
    for clues, solution in zip(puzzles.clues.tolist(), puzzles.solutions.tolist(), strict=True):
        assert solutions(tuple(clues)) == [tuple(solution)]
        assert 0 not in solution and not repeats(solution)
        assert all(clue in (0, digit) for clue, digit in zip(clues, solution, strict=True))


def test_the_network_treats_digits_alike_and_puzzles_apart():
    torch.manual_seed(0)
    network, clues = SudokuNet().requires_grad_(False), generate(12, seed=5).clues[:3]
    together = network.step(network.start(clues), 1)[1]
    alone = network.step(network.start(torch.where(clues > 0, 10 - clues, 0)[1:2]), 1)[1]
    torch.testing.assert_close(alone["logits"][0].flip(-1), together["logits"][1], atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(alone["gate_logits"][0], together["gate_logits"][1], atol=1e-3, rtol=1e-3)


def test_a_model_is_trained_and_studied_and_no_puzzle_is_stored(run, tmp_path):
    code, _, said = run("train", "sudoku-act", "--scale", "0.0002", "--out", tmp_path, "--accelerator", "cpu")
    assert code == 0, said
    base, model = (adaptviz.load(tmp_path / f"sudoku-{name}.safetensors") for name in ("wide", "act"))
    assert model.network.mix.weight.equal(base.network.mix.weight) and model.rule.name == "act"

    texts = ["".join(map(str, clues)) for clues in generate(12, seed=5).clues.tolist()]
    for i, grade in enumerate(("hard", "easy")):
        (tmp_path / f"{grade}.txt").write_text("\n".join(texts[2 * i : 2 * i + 2]))
    code, _, said = run(
        "study", "sudoku", "--data", tmp_path, "--models", tmp_path, "--out", tmp_path / "out"
    )
    assert code == 0, said
    study = json.loads((tmp_path / "out" / "results" / "sudoku.json").read_text())
    assert (
        list(study["models"]["sudoku-act"]) == list(study["models"]["sudoku-confidence"]) == ["easy", "hard"]
    )
    table = adaptviz.Evaluation.load(tmp_path / "out" / "results" / "sudoku-act.parquet").table
    assert table["prediction"].str.startswith("not solved").all() and table["prediction"].is_unique
    assert set(table["answer"]) == {"solved"}
    reopened = model.reopen(table.iloc[0].to_dict(), tmp_path).question
    assert set(table["question"]) == {""} and model.read(reopened).ids == model.read(texts[2]).ids


def test_a_wider_network_starts_as_its_parent():
    parent, wider = SudokuNet(hidden=48), SudokuNet(hidden=96)
    inherit(wider, parent.state_dict())
    clues = generate(2, seed=0).clues
    torch.testing.assert_close(*(network.think(network.start(clues))[1] for network in (parent, wider)))
