import json

import pytest

import adaptviz


def thing(color, x, y):
    return {"size": "small", "color": color, "material": "metal", "shape": "cube", "3d_coords": [x, y, 0.35]}


PAIR = {"image_filename": "a.png", "objects": [thing("red", -2, -1), thing("blue", 2, 1)]}


@pytest.fixture
def evaluate(model, tmp_path):
    def evaluate(*scenes):
        question = {"image_filename": "a.png", "question": "What color is the leftmost cube?"}
        (tmp_path / "q.json").write_text(json.dumps({"questions": [question]}))
        (tmp_path / "s.json").write_text(json.dumps({"scenes": scenes}))
        return adaptviz.evaluate(model, tmp_path / "q.json", scenes=tmp_path / "s.json", replayable=False)

    return evaluate


def test_a_scenes_own_directions_say_what_is_left(evaluate):
    from_the_far_side = PAIR | {"directions": {"right": [-1, 0, 0], "behind": [0, -1, 0]}}
    assert [evaluate(scene).table["prediction"][0] for scene in (PAIR, from_the_far_side)] == ["red", "blue"]


def test_a_crowded_scene_is_named_in_a_warning(evaluate):
    crowd = PAIR | {"objects": [thing("red", i % 6 - 3, i // 6 - 2) for i in range(30)]}
    (warning,) = evaluate(crowd).details["warnings"]
    assert "a.png: There are 30 objects" in warning
    assert evaluate(PAIR).details["warnings"] == []


@pytest.mark.parametrize(
    ("scenes", "cause"),
    [
        ([PAIR, PAIR], "Scene 2 of s.json is a second scene for a.png"),
        ([PAIR | {"directions": {"right": [0, 0, 1], "behind": [0, 1, 0]}}], "'right' has no length"),
        ([PAIR | {"directions": {"right": [1, 0, 0]}}], "has no 'behind'"),
        ([PAIR | {"objects": [thing("red", "nan", 0)]}], "not a finite number"),
        ([PAIR | {"objects": [thing("red", 0, 0)] * 101}], "101 objects, over the limit of 100"),
    ],
)
def test_refusals(evaluate, scenes, cause):
    with pytest.raises(adaptviz.InputError, match=cause):
        evaluate(*scenes)
