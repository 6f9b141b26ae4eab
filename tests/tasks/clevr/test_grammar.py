from collections import Counter
from random import Random

import pytest

import adaptviz
from adaptviz.tasks.boxes.objects import Item
from adaptviz.tasks.boxes.questions import PHOTOS
from adaptviz.tasks.boxes.world import photo_world
from adaptviz.tasks.clevr.questions import CLEVR, EVERY_HOP_CLEVR
from adaptviz.tasks.clevr.questions.official import OFFICIAL
from adaptviz.tasks.clevr.questions.world import clevr_world
from adaptviz.tasks.clevr.scenes import Thing, random_scene
from adaptviz.tasks.reasoner.grammar import Speaker
from adaptviz.tasks.reasoner.programs import Unsuitable, attended_sets, droppable_hops, run_official

WORLD = clevr_world(
    [
        Thing("large", "red", "metal", "cube", -2, 0),
        Thing("small", "red", "rubber", "sphere", -0.5, 2),
        Thing("small", "blue", "rubber", "cube", 1, -1),
        Thing("large", "green", "rubber", "cylinder", 2.5, 1),
    ]
)


def official(*steps):
    return run_official(
        WORLD, [{"function": f, "inputs": inputs, "value_inputs": values} for f, inputs, *values in steps]
    )


def test_an_official_program_and_its_sets():
    program = official(
        ("scene", []),
        ("filter_shape", [0], "sphere"),
        ("unique", [1]),
        ("relate", [2], "front"),
        ("filter_shape", [3], "cube"),
        ("count", [4]),
    )
    assert (program.result, attended_sets(program)) == (2, [(0b0010, False), (0b0101, False)])


def test_official_comparisons():
    start = (
        ("scene", []),
        ("filter_material", [0], "metal"),
        ("unique", [1]),
        ("same_color", [2]),
        ("unique", [3]),
    )
    assert official(*start, ("query_shape", [4])).result == "sphere"
    assert official(*start, ("query_size", [2]), ("query_size", [4]), ("equal_size", [5, 6])).result is False


def test_everyday_operations_by_hand():
    everything, apply = WORLD.scene, WORLD.apply
    leftmost, rightmost = (apply("extreme", (side, 0), everything) for side in ("left", "right"))
    assert (leftmost.result, rightmost.result, apply("extreme", ("front", 1), everything).result) == (1, 8, 1)
    assert apply("between", None, leftmost, rightmost).result == 0b0110
    assert apply("nearest", None, everything, rightmost).result == 0b0100
    assert (
        apply("distinct", "color", everything).result,
        apply("commonest", "shape", everything).result,
    ) == (3, "cube")
    assert apply("without", "red", everything).result == 0b1100
    for ambiguous in (("unique", None), ("commonest", "size"), ("query", "color")):
        with pytest.raises(Unsuitable):
            apply(*ambiguous, everything)


def test_a_half_of_the_picture():
    halves = [WORLD.apply("half", side, WORLD.scene).result for side in ("left", "right")]
    assert halves == [0b0011, 0b1100]
    with pytest.raises(Unsuitable):  # the first cube is on the line
        WORLD.apply("half", "front", WORLD.scene)


@pytest.mark.parametrize(("kind", "droppable"), [("cylinder", True), ("cube", False)])
def test_a_hop_can_be_dropped_if_its_object_is_told_without_it(kind, droppable):
    start = ("scene", []), ("filter_shape", [0], "sphere"), ("unique", [1]), ("relate", [2], "right")
    program = official(*start, ("filter_shape", [3], kind), ("unique", [4]), ("query_color", [5]))
    assert droppable_hops(WORLD, program) == [droppable]


def test_the_contests_chains_need_every_hop():
    def share(domain):
        made = domain.generate(Random(0), [25, 27, 72, 74, 78, 80] * 10)
        return sum(any(droppable_hops(clevr_world(scene), q.program)) for scene, q in made)

    assert share(EVERY_HOP_CLEVR) == 0 < share(CLEVR)


def test_photo_relations_by_hand():
    world = photo_world(
        [
            Item("horse", "brown", 0.4, 0.7, 0.4, 0.4),
            Item("person", "red", 0.45, 0.4, 0.15, 0.4),
            Item("kite", "blue", 0.9, 0.1, 0.1, 0.1),
        ]
    )
    assert [world.related(relation, 1) for relation in ("riding", "above", "near", "left")] == [
        0b010,
        0b110,
        0b010,
        0,
    ]


def test_the_official_families_are_in_their_official_places():
    groups = [family.group for family in OFFICIAL]
    firsts = {group: groups.index(group) for group in groups}
    assert len(groups) == 90
    assert firsts == {
        "compare_integer": 0,
        "comparison": 9,
        "three_hop": 25,
        "single_and": 31,
        "same_relate": 36,
        "single_or": 64,
        "one_hop": 72,
        "two_hop": 78,
        "zero_hop": 84,
    }


@pytest.mark.parametrize("domain", [CLEVR, PHOTOS], ids=lambda domain: domain.name)
def test_every_family_gives_varied_answers_in_words_that_the_model_knows(domain):
    model, rng, yes_no, unknown = adaptviz.load(f"{domain.name}-dact"), Random(1), Counter(), 0
    for index in range(len(domain.families)):
        questions = [q for _, q in domain.generate(rng, [index] * 40, casual=0.5, per_scene=1)]
        answers = Counter(q.answer for q in questions)
        assert set(answers) <= set(domain.answers) and answers.most_common(1)[0][1] <= 32
        assert not any(set(q.text) & set("{}|$") for q in questions)
        yes_no += answers
        unknown += sum(bool(model.read(q.text).unknown) for q in questions)
    assert yes_no["yes"] / (yes_no["yes"] + yes_no["no"]) == pytest.approx(0.5, abs=0.06)
    assert unknown <= 3


def test_generation_is_seeded():
    first, again, other = (
        [q.text for _, q in CLEVR.generate(Random(seed), range(100), casual=0.5)] for seed in (3, 3, 4)
    )
    assert first == again != other


def test_scenes_keep_clevrs_margins():
    rng = Random(0)
    for scene in (random_scene(rng) for _ in range(50)):
        assert 3 <= len(scene) <= 10
        assert all(
            abs(a.x - b.x) >= 0.4 and abs(a.y - b.y) >= 0.4 for a in scene for b in scene if a is not b
        )


@pytest.mark.parametrize(("casual", "said"), [(0, {"a x", "b x"}), (1, {"c x", "d x"})])
def test_templates(casual, said):
    speaker = Speaker(Random(0), WORLD, casual)
    assert {speaker.say("{a|b||{c|d}} $slot", slot="x") for _ in range(40)} == said
