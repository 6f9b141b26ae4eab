import json

import pandas as pd
import pytest
import torch

import adaptviz
from adaptviz.data import Example
from adaptviz.data.records import read_questions

RECORDS = [
    {"question": 'Is the "big", red; cube there?', "image": "a.png", "answer": "yes", "family": 3},
    {"question": "How many\nspheres?", "image": "007", "answer": 2, "family": 10},
    {"question": "=1+1", "image": "b.png"},
]
EXAMPLES = [
    Example('Is the "big", red; cube there?', "a.png", "yes", "3"),
    Example("How many\nspheres?", "007", "2", "10"),
    Example("=1+1", "b.png"),
]
TABLE = pd.DataFrame(RECORDS)
LINES = "\n".join(map(json.dumps, RECORDS))
FORMS = {
    "a list": json.dumps(RECORDS),
    "a list under questions": json.dumps({"version": 1, "info": {"a": 1}, "questions": RECORDS}),
    "by id": json.dumps(dict(enumerate(RECORDS))),
    "lines": LINES,
    "lines from Windows": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "lines from pandas": TABLE.to_json(orient="records", lines=True),
    "CSV from pandas": TABLE.to_csv(),
    "tabs": TABLE.to_csv(sep="\t", index=False),
    "a spreadsheet": "\ufeffsep=;\r\nMy questions;;\r\n"
    + TABLE.replace({"yes": "TRUE", "=1+1": "'=1+1"})
    .set_axis(["Question ", "Image Filename", "LABEL", "Family"], axis=1)
    .to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    + ";;;\r\n",
}


@pytest.fixture
def read(tmp_path):
    def read(text, *takes):
        (tmp_path / "q.txt").write_bytes(text.encode())
        return read_questions(tmp_path / "q.txt", *takes)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_examples(read, form):
    assert read(FORMS[form]) == EXAMPLES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no questions"),
        ("question,image\n", "has no questions"),
        ("a,b\n1,2\n", 'no text under "image_filename".*columns are a, b'),
        ("question,image\nred,a\nred, or blue,a\n", "Line 3 of q.txt has more cells"),
        ("question,image\n\nred\n", 'Line 3 of q.txt has no text under "image_filename" or "image"'),
        ('question,image\n"red,a\n', "cut short"),
        ("question,image,Image\n", 'two columns named "image"'),
        (LINES[:-3], "cut short"),
        (LINES + "\n[1]", "Record 4 of q.txt has no text"),
    ],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(adaptviz.InputError, match=cause):
        read(text)


def test_a_record_needs_only_what_the_model_takes(read):
    assert read('{"prompt": "Once"}', ["question"]) == [Example("Once", "")]
    assert read("image,label\na.png,cat", ["picture"]) == [Example("", "a.png", "cat")]


def test_each_template_file_has_its_own_families(read):
    questions = [
        {"question": "q", "image_filename": "a", "template_filename": name, "question_family_index": index}
        for name, index in [("zero_hop.json", 0), ("one_hop.json", 0), ("one_hop.json", 1)]
    ]
    found = [(e.family, e.group) for e in read(json.dumps({"questions": questions}))]
    assert found == [("zero_hop 0", "zero_hop"), ("one_hop 0", "one_hop"), ("one_hop 1", "one_hop")]


def test_labels_match_a_users_answers_by_name_or_by_index(tmp_path):
    model = adaptviz.wrap(
        lambda _, questions: torch.tensor([[0.0, 1.0]] * len(questions)),
        lambda state, n: (state, {"logits": state}),
        steps=2,
        rule=adaptviz.Fixed(),
        answers=["Cat", "True"],
        takes=("question",),
    )
    (tmp_path / "q.csv").write_text("text,label\na,TRUE\nb,1\nc,cat\nd,0\n")
    assert adaptviz.evaluate(model, tmp_path / "q.csv").table["answer"].tolist() == ["True"] * 2 + ["Cat"] * 2


def test_a_saved_table_is_csv_and_can_be_evaluated_again(run, refused, clevr_files):
    flags = "evaluate", "--json", "--scenes", clevr_files / "scenes.json", "--questions"
    first = json.loads(run(*flags, clevr_files / "questions.json", "--save", clevr_files / "out.CSV")[1])
    assert pd.read_csv(clevr_files / "out.CSV")["steps"].mean() == pytest.approx(
        first["mean_steps"], abs=1e-3
    )
    assert json.loads(run(*flags, clevr_files / "out.CSV")[1])["families"] == first["families"]
    assert "does not make .png" in refused(*flags, "q", "--save", clevr_files / "out.png")


@pytest.mark.parametrize("written", ["12", "12.0", "1.200000E+01", "１２"])
def test_a_count_is_read_however_it_is_written(tmp_path, written):
    (tmp_path / "q.csv").write_text(f"image,question,answer\na.png,How many?,{written}\n", encoding="utf-8")
    assert read_questions(tmp_path / "q.csv")[0].answer == "12"
