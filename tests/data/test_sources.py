"""The same examples give the same result in every form that PyTorch users have them in."""

import json
import weakref

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, TensorDataset

import adaptviz
from adaptviz import InputError

X = torch.randn(23, 4, generator=torch.Generator().manual_seed(0))
Y, KINDS = (X[:, 0] > 0).long(), torch.arange(23) % 3
FRAME = pd.DataFrame(X.numpy(), columns=list("abcd")).assign(label=Y.numpy(), group=KINDS.numpy())
COLUMNS = ["answer", "family", "prediction", "steps", "id"]


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    block = nn.Sequential(nn.Linear(4, 4), nn.Tanh())
    return adaptviz.Adaptive([block] * 5, nn.Linear(4, 3), adaptviz.PonderNet())


class Flowing(IterableDataset):
    def __iter__(self):
        return zip(X, Y, KINDS, strict=True)


def written(folder, name, write):
    write(folder / name)
    return {"data": folder / name}


ARRAYS = {
    "doubles": lambda _: {"data": X.double().numpy(), "labels": Y.numpy(), "groups": KINDS.tolist()},
    "lists": lambda _: {"data": X.tolist(), "labels": (Y > 0).tolist(), "groups": pd.Series(KINDS)},
    "one-hot": lambda _: {"data": list(X), "labels": nn.functional.one_hot(Y), "groups": KINDS},
    "Dataset": lambda _: {"data": TensorDataset(X, Y, KINDS)},
    "DataLoader": lambda _: {"data": DataLoader(TensorDataset(X, Y, KINDS), batch_size=3)},
    "loader of x": lambda _: {"data": DataLoader(X, batch_size=2), "labels": Y, "groups": KINDS},
    "unbatched": lambda _: {"data": DataLoader(TensorDataset(X, Y, KINDS), batch_size=None)},
    "iterable": lambda _: {"data": DataLoader(Flowing(), batch_size=5)},
    "records": lambda _: {"data": DataLoader([{"x": x, "label": y, "group": g} for x, y, g in Flowing()], 4)},
    "DataFrame": lambda _: {"data": FRAME},
    "CSV": lambda f: written(f, "a.csv", FRAME.to_csv),
    "European CSV": lambda f: written(f, "a.csv", lambda p: FRAME.to_csv(p, sep=";", decimal=",")),
    "Parquet": lambda f: written(f, "a.parquet", FRAME.to_parquet),
    "JSON Lines": lambda f: written(
        f, "a.jsonl", lambda p: FRAME.to_json(p, orient="records", lines=True, double_precision=15)
    ),
    "no header": lambda f: (
        written(f, "a.csv", lambda p: np.savetxt(p, X, delimiter=",")) | {"labels": Y, "groups": KINDS}
    ),
    "npy": lambda f: written(f, "a.npy", lambda p: np.save(p, X)) | {"labels": Y, "groups": KINDS},
}


@pytest.mark.parametrize("form", ARRAYS)
def test_arrays_in_every_form(network, form, tmp_path):
    wanted = adaptviz.evaluate(network, data=X, labels=Y, groups=KINDS).table[COLUMNS]
    assert wanted["answer"].tolist() == list(map(str, Y.tolist())) and wanted["steps"].nunique() > 1
    pd.testing.assert_frame_equal(adaptviz.evaluate(network, **ARRAYS[form](tmp_path)).table[COLUMNS], wanted)


def test_a_comma_that_may_mark_thousands_is_not_guessed_at(network, tmp_path):
    def ids(text):
        (tmp_path / "a.csv").write_text(text)
        return adaptviz.evaluate(network, data=tmp_path / "a.csv").table["id"].tolist()

    assert ids("a;b;c;d\n1,250;0,5;1;2") == ids('a,b,c,d\n1.25,"0,5",1,2')
    with pytest.raises(InputError, match=r"Line 2 .* thousands or decimals"):
        ids('a,b,c,d\n"1,250",0.5,1,2')


def counter(**changes):
    """Says "long" of a text of over two words."""

    def start(_, texts):
        return torch.tensor([[2.5, len(text.split())] for text in texts])

    usual = {"steps": 4, "rule": adaptviz.Confidence(), "answers": ["Short", "Long"], "takes": "question"}
    return adaptviz.wrap(start, lambda state, n: (state, {"logits": n * state}), **usual | changes)


TEXTS, LONG = ["one", 'a, "b" c', "x y", "{a} b c d e f"], [0, 1, 0, 0]
TABLE = pd.DataFrame({"text": TEXTS, "label": LONG})
TEXT_FORMS = {
    "pairs": lambda _: {"data": list(zip(TEXTS, ["short", "LONG", "Short.", "0"], strict=True))},
    "DataLoader": lambda _: {"data": DataLoader(list(zip(TEXTS, LONG, strict=True)), batch_size=2)},
    "loader of texts": lambda _: {"data": DataLoader(TEXTS, batch_size=2), "labels": LONG},
    "Series": lambda _: {"data": TABLE["text"], "labels": TABLE["label"]},
    "the other column": lambda _: {"data": TABLE.rename(columns={"text": "review"})},
    "lines": lambda f: written(f, "a.txt", lambda p: p.write_text("\n\n".join(TEXTS))) | {"labels": LONG},
    "CSV": lambda f: written(f, "a.csv", TABLE.to_csv),
    "JSON Lines": lambda f: written(f, "a.txt", lambda p: TABLE.to_json(p, orient="records", lines=True)),
    "Parquet": lambda f: written(f, "a.parquet", TABLE.to_parquet),
}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_texts_in_every_form(form, tmp_path):
    wanted = adaptviz.evaluate(counter(), data=TEXTS, labels=LONG)
    assert wanted.accuracy == 0.75 and wanted.trace(1).question == TEXTS[1]
    found = adaptviz.evaluate(counter(), **TEXT_FORMS[form](tmp_path))
    pd.testing.assert_frame_equal(found.table[COLUMNS], wanted.table[COLUMNS])


def redness(takes="picture", **changes):
    return adaptviz.wrap(
        lambda pictures, _=None: pictures.mean((2, 3)),
        lambda state, n: (state, {"logits": n * state}),
        steps=4,
        rule=adaptviz.Confidence(threshold=0.8),
        takes=takes,
        **{"answers": ["red", "green", "blue"]} | changes,
    )


@pytest.mark.parametrize("takes", ["picture", "array"])
def test_pictures_in_every_form(takes, tmp_path):
    pictures = [Image.new("RGB", (9, 12), color) for color in ("blue", "maroon", "red")]
    paths = [tmp_path / name for name in ("cold/a.png", "warm/a.PNG", "warm/deep/b.png")]
    for picture, path in zip(pictures, paths, strict=True):
        path.parent.mkdir(exist_ok=True)
        picture.save(path)
    (tmp_path / "warm/._a.PNG").write_text("left by macOS")
    names = [path.relative_to(tmp_path) for path in paths]
    groups, model = ["cold", "warm", "warm"], redness(takes)
    pd.DataFrame({"image": names, "group": groups}).to_csv(tmp_path / "list.csv")
    wanted = adaptviz.evaluate(model, data=tmp_path)
    assert wanted.table["prediction"].tolist() == ["blue", "red", "red"] and wanted.accuracy is None
    batch = torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255
    for data in (pictures, paths, batch, tmp_path / "list.csv"):
        found = adaptviz.evaluate(model, data=data, groups=groups)
        pd.testing.assert_frame_equal(found.table[COLUMNS], wanted.table[COLUMNS])
        assert found.trace(1).picture.image.tobytes() == pictures[1].tobytes()


def test_vqa_as_it_comes(tmp_path):
    Image.new("RGB", (9, 9), "red").save(tmp_path / "COCO_val2014_000000000057.jpg")
    Image.new("RGB", (9, 9), "blue").save(tmp_path / "000000000570.jpg")
    records = [
        {"image_id": 57, "question": "What?", "answers": [{"answer": "Red."}] * 10},
        {"image_id": 570, "question": "What?", "answers": ["blue"] * 2 + ["navy"] * 8},
        {"image_id": 570, "question": "Which?", "answer": "The blue"},
    ]
    (tmp_path / "questions.json").write_text(json.dumps(records))
    for replayable in (True, False):
        result = adaptviz.evaluate(redness(("picture", "question")), data=tmp_path, replayable=replayable)
        assert result.scores.tolist() == pytest.approx([1, 0.6, 1]) and "VQA" in result.scoring
    assert result.table["image"][0] == "COCO_val2014_000000000057.jpg" and result.clusters.nunique() == 2


def test_a_users_families_keep_their_names(clevr_files):
    rows = pd.DataFrame(json.loads((clevr_files / "questions.json").read_text())["questions"])[:6]
    for column in ("family", "group"):
        rows[["question", "image_filename"]].assign(**{column: [1, 2, 3] * 2}).to_csv(clevr_files / "q.csv")
        result = adaptviz.evaluate(adaptviz.load(), clevr_files / "q.csv", scenes=clevr_files / "scenes.json")
        assert result.families()[["family", "name"]].values.tolist() == [["1", ""], ["2", ""], ["3", ""]]


def test_no_input_is_kept(network):
    seen, alive = [], []

    def see(x):
        perception = type(model).see(model, x)
        seen.append(weakref.ref(perception.features))
        alive.append(sum(each() is not None for each in seen))
        return perception

    model = adaptviz.wrap(network, takes="array", batch_size=10)
    model.see = see
    assert len(adaptviz.evaluate(model, data=(np.full(4, float(n)) for n in range(100))).table) == 100
    assert 10 <= max(alive) <= 22


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"data": X, "labels": Y[:5]}, "labels has 5 values for 23 examples"),
        ({"data": DataLoader(X, 4), "groups": [1] * 24}, "groups has 24 values for 23"),
        ({"data": DataLoader(X, 4, shuffle=True), "labels": Y}, "changes the order"),
        ({"data": X[:0]}, "no examples"),
        ({"data": []}, "no examples"),
        ({"data": FRAME[:0]}, "no examples"),
        ({"data": FRAME.assign(colour="red")}, "'red' under \"colour\""),
        ({"data": (X, Y)}, "data=x, labels=y"),
        ({"data": 3}, "not int"),
        ({"data": "nowhere.csv"}, "no file or folder"),
        ({"data": X, "batch_size": 0}, "batch_size"),
        ({"data": torch.zeros(1, 4).expand(10**7 + 1, 4)}, "over the limit"),
    ],
)
def test_refused_before_any_work(network, given, cause):
    model = adaptviz.wrap(lambda _: pytest.fail("it ran"), network, takes="array")
    with pytest.raises(InputError, match=cause):
        adaptviz.evaluate(model, **given)


def test_a_text_column_that_cannot_be_told_is_named():
    with pytest.raises(InputError, match="columns are title, body, label"):
        adaptviz.evaluate(counter(), data=pd.DataFrame({"title": ["a"], "body": ["b"], "label": [0]}))


def test_a_stream_of_unknown_length_must_fit_its_labels(network):
    for labels in (Y[:5], [0] * 24):
        with pytest.raises(InputError, match="labels has"):
            adaptviz.evaluate(network, data=iter(X), labels=labels)


def test_a_network_named_on_the_command_line_takes_a_table_without_labels(run, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import adaptviz, torch\n"
        "def build(): return adaptviz.Adaptive([torch.nn.Identity()] * 3, torch.nn.Identity(), adaptviz.Patience())"
    )
    FRAME[list("abcd")].to_csv(tmp_path / "x.csv")
    code, out, _ = run(
        "evaluate", "--model", tmp_path / "mine.py:build", "--data", tmp_path / "x.csv", "--json"
    )
    assert code == 0 and [json.loads(out)[key] for key in ("accuracy", "agreement", "mean_steps")] == [
        None,
        1,
        2,
    ]
