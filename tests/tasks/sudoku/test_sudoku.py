import json

import pytest
from app_runs import Tab

import adaptviz
from adaptviz.analysis import stored
from adaptviz.tasks.sudoku import GRADES
from adaptviz.tasks.sudoku.lab.study import study_sudoku
from adaptviz.tasks.sudoku.model import SAMPLES
from adaptviz.training import StudyFolders

NAMES = ("sudoku-dact", "sudoku-act", "sudoku-pondernet")
PUZZLE = "..9.6..3............43.7..8...1.....8......6.5...94.2...6.7...33.2..8...7..2..6.."
SOLUTION = "179865432238419576654327198927186345841532967563794821486971253392658714715243689"


@pytest.fixture(scope="module")
def solver():
    return adaptviz.load("sudoku-dact")


@pytest.mark.parametrize("name", NAMES)
def test_it_solves_the_samples_and_thinks_longer_about_a_hard_one(name):
    model = adaptviz.load(name)
    traces = {sample.name: model.ask(question=sample.question) for sample in model.samples()}
    assert all(trace.right and not trace.warnings for trace in traces.values())
    assert traces["Easy"].steps < traces["Medium"].steps < traces["Hard"].steps < 64


def test_the_trace_is_a_board_with_its_clues(solver):
    trace = solver.ask(question=PUZZLE)
    assert (trace.answer, trace.grid, trace.logits.shape) == (SOLUTION, (9, 9), (64, 81, 9))
    assert trace.clues.tolist() == [cell != "." for cell in PUZZLE] and len(set(trace.position_steps)) == 1


def test_only_the_network_fills_in_cells(solver, monkeypatch):
    monkeypatch.setattr("adaptviz.tasks.sudoku.model.only_solution", lambda _: "1" * 81)
    trace = solver.ask(question=PUZZLE)
    assert trace.answer == SOLUTION and trace.right is False


def test_a_board_that_is_not_solved_says_so(solver):
    trace = solver.with_rule(adaptviz.Fixed(threshold=1)).ask(question=PUZZLE)
    assert trace.right is False and trace.warnings[0].startswith("Not solved at step 1")
    assert not trace.replace(rule=solver.rule).warnings
    for puzzle in (PUZZLE, PUZZLE[:54] + "." * 27):
        assert "Not solved" in solver.ask(question=puzzle).replace(rule=trace.rule).warnings[-1]


@pytest.mark.parametrize(
    ("puzzle", "doubt"),
    [("2" + PUZZLE[1:], "no solution"), (PUZZLE[:54] + "." * 27, "more than one solution")],
)
def test_a_puzzle_without_exactly_one_solution_is_doubted(solver, puzzle, doubt):
    trace = solver.ask(question=puzzle)
    assert doubt in trace.warnings[0] and trace.right is None


@pytest.mark.parametrize("name", NAMES)
def test_really_stopping_gives_the_boards_and_stops_of_a_replay(name, tmp_path):
    (tmp_path / "mine.txt").write_text("\n".join(SAMPLES.values()))
    stopped, replayed = (
        adaptviz.evaluate(adaptviz.load(name), tmp_path / "mine.txt", replayable=choice)
        for choice in (False, True)
    )
    assert stopped.table[["prediction", "steps"]].equals(replayed.table[["prediction", "steps"]])
    assert stopped.accuracy == replayed.accuracy == 1 and replayed.trace(0).grid == (9, 9)


def test_the_command_line(run, refused):
    assert run("ask", PUZZLE, "--model", "sudoku-act")[1].startswith("1 7 9 8 6 5 4 3 2\n")
    assert json.loads(run("ask", PUZZLE, "--model", "sudoku-act", "--json")[1])["answer"] == SOLUTION
    assert "r1c1 and r1c3" in refused("ask", "9" + PUZZLE[1:], "--model", "sudoku-act")


@pytest.mark.parametrize("name", NAMES)
def test_the_stored_steps_rise_with_the_grade(name):
    families = stored.evaluation(name).families().set_index("family").loc[list(GRADES)]
    assert families["mean_steps"].is_monotonic_increasing and set(families["questions"]) == {500}


def test_a_stored_example_opens_from_the_users_folder(tmp_path):
    (tmp_path / "easy.txt").write_text(PUZZLE)
    study_sudoku(StudyFolders(stored.SHIPPED, tmp_path / "out", adaptviz.load, data=tmp_path))
    result = adaptviz.Evaluation.load(tmp_path / "out" / "results" / "sudoku-confidence.parquet")
    tab = Tab(opened={"mine": result}, case="mine:0")
    assert "line 1 of easy.txt" in tab.alerts
    (trace,) = tab.set("folder", str(tmp_path)).traces
    assert (trace.answer, trace.steps, tab.alerts) == (SOLUTION, result.mean_steps, "")
