import json
import textwrap

import pytest

from adaptviz.data import DataFiles
from adaptviz.errors import InputError
from adaptviz.tasks.sudoku.board import board_text
from adaptviz.tasks.sudoku.puzzle_files import checksum, find_puzzle, read_dataset
from adaptviz.tasks.sudoku.reading import read_puzzle

PUZZLE = "..9.6..3............43.7..8...1.....8......6.5...94.2...6.7...33.2..8...7..2..6.."
SOLUTION = "179865432238419576654327198927186345841532967563794821486971253392658714715243689"
OTHER = "31.......2....6.7.......9.21.....7.....941.6.....6.5.......5....981...5....3..2.4"
ZEROS = PUZZLE.replace(".", "0")
BOARD = tuple(map(int, ZEROS))


def rows(blank=".", between="", puzzle=PUZZLE):
    return [between.join(blank if cell == "." else cell for cell in row) for row in textwrap.wrap(puzzle, 9)]


def boxed(blank, upright, ruler):
    lines = [
        f"{upright} {row[:5]} {upright} {row[6:11]} {upright} {row[12:]} {upright}"
        for row in rows(blank, " ")
    ]
    return "\n".join([ruler, *lines[:3], ruler, *lines[3:6], ruler, *lines[6:], ruler])


TITLES = ("No. 4512", "4512", "#12", "2024-03-15", "15.03.2024", "3/15/24", "15 May 2024", "Nº 7")
FORMS = {
    **{f"one line with {blank!r}": PUZZLE.replace(".", blank) for blank in ".0_*-x? "},
    **{f"nine lines with {blank!r}": "\n".join(rows(blank)) for blank in ".0-– "},
    "from Windows": "\ufeff" + "\r\n".join(rows()) + "\r\n",
    "spaced": "\n\n".join(rows("0", " ")),
    "slashes": "/".join(rows()),
    "boxes": boxed(".", "|", "+-------+-------+-------+"),
    "boxes and dashes": boxed("-", "|", "------+------+------"),
    "boxes with dotted corners": boxed(".", "|", ".-------.-------.-------."),
    "drawn boxes": boxed("·", "│", "├───────┼───────┼───────┤"),
    "a spreadsheet": "\n".join(rows("", "\t")) + "\n",
    "CSV": "\n".join(rows("", ",")),
    "Markdown": "\n".join(f"| {row} |" for row in rows(" ", " | ")).replace("\n", f"\n{'|---' * 9}|\n", 1),
    "nested lists": json.dumps([BOARD[i : i + 9] for i in range(0, 81, 9)], indent=1),
    "a title": "Grid 01\n" + "\n".join(rows("0")),
    **{f"titled {title}": f"{title}\n" + "\n".join(rows()) for title in TITLES},
    "after its solution": f"{SOLUTION},{ZEROS}",
    "a saved game": "\n".join(["[Puzzle]", *rows(), "[State]", *rows(puzzle="22" + PUZZLE[2:])]),
    "a comment": "# 23 clues\n" + "\n".join(rows()),
    "a link": f"https://example.org/solver?board={ZEROS}&v=2",
    "a bank's line": f"0000183b305c {ZEROS}  1.2",
    "with its solution": f"{ZEROS},{SOLUTION}",
    "a phone's ellipses": PUZZLE.replace("...", "…"),
    "wide digits": "".join(chr(0xFF10 + digit) for digit in BOARD),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_usual_form_is_the_same_puzzle(form):
    assert read_puzzle(FORMS[form]) == BOARD


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Type or paste"),
        (PUZZLE[1:], "this has 80"),
        (PUZZLE + ".", "this has 82"),
        (f"{PUZZLE}\n{OTHER}", "this has 162"),
        ("\n".join(rows()).replace("43.7", "437"), "row 3 has 8"),
        ("\n".join(rows("", " ")), "Type|cells"),
        (PUZZLE.replace("9", "g"), "'g' cannot stand"),
        ("9" + "." * 7 + "9" + "." * 72, "row 1 has a 9 at r1c1 and r1c9"),
        ("7" + PUZZLE[1:], "column 1 has a 7 at r1c1 and r9c1"),
        ("4" + PUZZLE[1:], "box 1 has a 4 at r1c1 and r3c3"),
        (f"{PUZZLE} {SOLUTION[::-1]}", "changes the clue at r1c3"),
        ("5.07031E+79", "spreadsheet has rounded"),
        ("." * 5000, "4,000 characters"),
    ],
    ids=lambda value: value[:24],
)
def test_a_refusal_names_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_puzzle(text)


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        (f"{ZEROS} {SOLUTION}\n\n{OTHER}\n", [1, 3]),
        (f"\ufeffquizzes,solutions\r\n{ZEROS},{SOLUTION}\r\n{OTHER},\r\n", [2, 3]),
        (f'# mine\n7,"{PUZZLE}",1.5\n8,"{OTHER}",3.4 # hard\n', [2, 3]),
        ("\n".join(["Grid 01", *rows("0"), "Grid 02", *rows("0", puzzle=OTHER)]), [2, 12]),
        (f"{','.join(ZEROS)}\n{','.join(OTHER)}", [1, 2]),
    ],
    ids=["bank", "CSV", "more fields", "grids", "a field a cell"],
)
def test_a_file_gives_its_puzzles_and_where_they_stand(tmp_path, content, lines):
    (tmp_path / "mine.txt").write_bytes(content.encode())
    first, second = read_dataset(DataFiles(data=tmp_path)).examples
    assert (read_puzzle(first.question), first.answer, first.family) == (BOARD, SOLUTION, "mine")
    assert [first.image, second.image] == [f"mine.txt:{line}" for line in lines]
    assert find_puzzle(tmp_path, second.image, checksum(second.question)) == board_text(read_puzzle(OTHER))
    with pytest.raises(InputError, match="not the puzzle that was evaluated"):
        find_puzzle(tmp_path, first.image, checksum(second.question))


def grids(*parts):
    return "\n".join(line for part in parts for line in (rows(puzzle=part) if len(part) == 81 else [part]))


FILES = {
    "daily.csv": f"name,puzzle\nDaily #7,{ZEROS}\n#8,{OTHER}\n# {SOLUTION}",
    "swapped.csv": f"solution,puzzle\n{SOLUTION},{ZEROS}\n,{OTHER}",
    "solved.txt": grids(PUZZLE, "Solution:", SOLUTION, OTHER),
    "solved lines.sdm": f"{ZEROS}\n{SOLUTION}\n{OTHER}",
    "played.ss": grids(PUZZLE, "", "1" + PUZZLE[1:], "I0315", OTHER),
    "saved.sdk": grids("#Ame", "[Puzzle]", PUZZLE, "[State]", "22" + PUZZLE[2:], "[Puzzle]", OTHER),
    "mixed.txt": grids(PUZZLE) + f"\n{OTHER}",
    **{f"title {n}.txt": grids(title, PUZZLE, title, OTHER) for n, title in enumerate(TITLES)},
    "dated lines.txt": f"2024-03-15\n{ZEROS}\nMarch 16, 2024\n{OTHER}",
    "games.opensudoku": f'<?xml version="1.0"?>\n<set>\n<game data="{ZEROS}"/><game data="{OTHER}"/>\n</set>',
    "indented.json": json.dumps([{"solution": SOLUTION, "puzzle": PUZZLE}, {"puzzle": OTHER}], indent=2),
    "rows.json": json.dumps({"games": [rows(), [list(row) for row in rows("0", puzzle=OTHER)]]}, indent=2),
    "any.name": f"{PUZZLE}\n{OTHER}",
}


@pytest.mark.parametrize("name", FILES)
def test_each_puzzle_of_a_file_counts_once_alone_or_in_a_folder(tmp_path, name):
    (tmp_path / name).write_text(FILES[name], "utf-8")
    (tmp_path / "README.md").write_text("My puzzles")
    for source in (tmp_path / name, tmp_path):
        dataset = read_dataset(DataFiles(data=source))
        assert [read_puzzle(each.question) for each in dataset.examples] == [BOARD, read_puzzle(OTHER)]
    assert list(dataset.warnings) == ["No puzzles were read from README.md."]
    last = dataset.examples[-1]
    assert find_puzzle(tmp_path, last.image, checksum(last.question)) == last.question


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"puzzle\n5.07031E+79\n{OTHER}", "line 2: A spreadsheet has rounded"),
        (f"Monday;5,07031E+79\nTuesday;{OTHER}", "line 1: A spreadsheet has rounded"),
        (f"Monday,{ZEROS[2:]}\nTuesday,{OTHER}", "line 1"),
        (f"Monday,{OTHER}\nTuesday,", "line 2"),
        (grids(OTHER, PUZZLE).replace("43.7", "437"), "line 10: Each row needs 9 cells, but row 3 has 8"),
        (grids(OTHER, SOLUTION), "line 10: this board is full"),
        (f'["{PUZZLE}",\n"{OTHER[1:]}"]', "line 2: .* this has 80"),
        ("-" * 40_000 + "1", "4,000 characters"),
        ("nothing here", "has no puzzle"),
    ],
    ids=lambda value: value[:24],
)
def test_a_file_that_cannot_be_read_as_meant_is_refused(tmp_path, content, cause):
    (tmp_path / "mine.txt").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_dataset(DataFiles(data=tmp_path))


@pytest.mark.parametrize("content", [f"{PUZZLE}\n{OTHER[1:]}", f"{PUZZLE}\n3{OTHER[:-1]}"])
def test_a_bad_line_is_named_and_never_dropped(tmp_path, content):
    (tmp_path / "mine.txt").write_text(content)
    with pytest.raises(InputError, match=r"mine\.txt, line 2"):
        read_dataset(DataFiles(data=tmp_path / "mine.txt"))
