"""Questions about photos in GQA's manner. A family's group is GQA's structural type."""

from functools import partial

from adaptviz.tasks.boxes.objects import CLASSES, COLORS, MOST_OBJECTS, detector_noise, features, photo_pairs
from adaptviz.tasks.boxes.phrases import Asker, Phrase
from adaptviz.tasks.boxes.scenes import random_scene
from adaptviz.tasks.boxes.world import clearly, photo_world
from adaptviz.tasks.reasoner.grammar import Asked, Domain, Family
from adaptviz.tasks.reasoner.programs import Node, Unsuitable

_SPATIAL = ("left", "right", "above", "below", "near")
_OPPOSITE = {"on": "under", "riding": "ridden", "holding": "held"}


def _there(q: Asker, singular: str, plural: bool) -> str:
    if plural:
        return q.say("{are there {any| } $x|{do|can} you see {any| } $x}", x=singular)
    return q.say(
        "{is there a $x|is there a $x|{do|can} you see a $x||is there any $x|does the $picture {show|contain|have} a $x|is a $x {visible|shown}}",
        x=singular,
    )


def exist(q: Asker) -> Asked:
    group = q.some(plural=(plural := q.chance(0.4)), colored=0.25)
    return q.apply("exist", None, group.node), _there(q, group.text, plural) + q.say(" $here")


def exist_related(q: Asker) -> Asked:
    related = q.related()
    group = q.some(related.node, plural=(plural := q.chance(0.4)), real=0.8)
    return q.apply("exist", None, group.node), _there(q, f"{group.text} {related.text}", plural)


def exist_two(op: str, q: Asker) -> Asked:
    plural = q.chance(0.4)
    a, b = (q.some(plural=plural, real=0.75 if op == "and" else 0.3, colored=0.05) for _ in range(2))
    if a.text == b.text:
        raise Unsuitable
    text = q.say(
        "{ | |$lead} $a $op $article $b",
        lead="both" if op == "and" else "either",
        a=a.text if plural else f"a {a.text}",
        op=op,
        article="" if plural else "a",
        b=b.text,
    )
    text = q.say("{are there|do you see} $x" if plural else "{is there|are there|do you see} $x", x=text)
    return q.apply(op, None, q.apply("exist", None, a.node), q.apply("exist", None, b.node)), text + q.say(
        " $here"
    )


def count(q: Asker) -> Asked:
    group = (
        Phrase(q.world.scene, q.say("{objects|things}")) if q.chance(0.05) else q.some(plural=True, real=0.75)
    )
    frame = "{how many $x {are there $here|are in {the|this} $picture|{do|can} you see $here|are {shown|visible|pictured}| }||what is the number of $x $here}"
    return q.apply("count", None, group.node), q.say(frame, x=group.text)


def count_related(q: Asker) -> Asked:
    related = q.related()
    group = q.some(related.node, plural=True, real=0.9, colored=0.05)
    return q.apply("count", None, group.node), f"how many {group.text} are {related.text}"


def color(q: Asker) -> Asked:
    it = q.one("color")
    frame = "{$which color {is|is|are} $x|what is the color of $x||$x {is|has} $which color|$which color does $x have}"
    return q.apply("query", "color", it.node), q.say(frame, x=it.text)


def size(q: Asker) -> Asked:
    it = q.one("size")
    return q.apply("query", "size", it.node), q.say(
        "{how {big|large} is $x|what size is $x|is $x {{large|big} or small|small or {large|big}}}", x=it.text
    )


def _half(q: Asker, attribute: str) -> tuple[Phrase, Node]:
    it = q.one("side")
    clearly(q.world.points[it.node.result.bit_length() - 1][attribute == "half"] - 3, 0.12)
    return it, q.apply("query", attribute, it.node)


def side(q: Asker) -> Asked:
    it, program = _half(q, "side")
    frame = "{on which side {of the $picture| } is $x|$which side {of the $picture| } is $x on}{ | |, the {left or the right|right or the left}}"
    return program, q.say(frame, x=it.text)


def choose_half(q: Asker) -> Asked:
    across = q.chance(0.65)
    it, program = _half(q, "side" if across else "half")
    a, b = q.rng.sample(("left", "right") if across else ("top", "bottom"), 2)
    frame = "is $x $at the $a { |$part} or {$at the|the| } $b { | |of the $picture}"
    return program, q.say(
        frame,
        x=it.text,
        a=a,
        b=b,
        at="on" if across else q.say("{at|in}"),
        part="side" if across else q.say("{part|half}"),
    )


def verify_half(q: Asker) -> Asked:
    across = q.chance(0.7)
    it, _ = _half(q, name := "side" if across else "half")
    word = q.rng.choice(("left", "right") if across else ("top", "bottom"))
    frame = (
        "is $x on the $w { |side} { |of the $picture}"
        if across
        else "is $x {at|in} the $w { |part} { |of the $picture}"
    )
    return q.apply("are", (f"{name}:{word}",), it.node), q.say(frame, x=it.text, w=word)


def _kind_of(q: Asker, pool: Node, bare: float) -> tuple[Node, str]:
    """The main object of some category in the pool, and "kind of animal"; or any, and no words."""
    kind = q.kind(q.pick(pool.result), 1)
    if kind.startswith("class") or q.chance(bare):
        return q.main(pool), ""
    return q.main(q.apply("filter", kind, pool)), q.noun(kind)


def category(q: Asker) -> Asked:
    node, kind = _kind_of(q, q.world.scene, 0.05)
    frame = "{$which $kind $k is {this|it|there|shown|pictured|in {the|this} $picture}|$which $kind $k {do|can} you see|what is {the|this} $k { |called}||$which $kind $ks are {these|there|shown|in the $picture}|what is the name of the $k}"
    if not kind:
        frame = "what is {this|in {the|this} $picture|the {main|largest|biggest} {object|thing} $here}"
    return q.apply("query", "class", node), q.say(frame, k=kind, ks=kind if " " in kind else kind + "s")


def identify(q: Asker) -> Asked:
    if q.chance(0.4):
        value = q.pick(q.world.everything)[q.rng.choice(("color", "color", "side"))]
        node, kind = _kind_of(q, q.apply("filter", value, q.world.scene), 0.2)
        claim = q.adjective(value) if value.startswith("color") else f"on the {q.adjective(value)}"
        return q.apply("query", "class", node), q.say(
            "$which $kind $k is $c" if kind else "what is $c", k=kind, c=claim
        )
    it = q.one("class")
    return q.apply("query", "class", it.node), q.say("what is $x { | |called}", x=it.text)


def what_related(q: Asker) -> Asked:
    related = q.related()
    pool, anchor = related.node, related.node.inputs[0]
    kind = q.kind(q.pick(pool.result), 0.6)
    named = not kind.startswith("class")
    pool = q.apply("filter", kind, pool) if named else pool
    node = q.apply("nearest", None, pool, anchor) if related.node.argument in _SPATIAL else q.main(pool)
    program = q.apply("query", "class", node)
    frame = (
        "$which $kind $k is $r"
        if named
        else "{who|who|what} is $r"
        if program.result == "class:person"
        else "{what is|what is|what is the {object|thing}|what object is} $r"
    )
    return program, q.say(frame, k=q.noun(kind), r=related.text)


def _doer(q: Asker) -> tuple[str, Phrase]:
    """Something that may be on something else, or a person who may ride or hold it."""
    if q.chance(0.2):
        return "on", q.one(simple=True)
    person = q.main(q.apply("filter", "class:person", q.world.scene))
    it = Phrase(person, f"the {q.noun('class:person')}") if q.chance(0.7) else q.one(simple=True)
    return q.rng.choice(("on", "riding", "riding", "holding", "holding")), it


def what_acted_on(q: Asker) -> Asked:
    relation, it = _doer(q)
    node, kind = _kind_of(q, q.apply("relate", _OPPOSITE[relation], it.node), 0.65)
    verb = q.say("{on|on|in|{sitting|lying|standing} on}" if relation == "on" else f"${relation}")
    frame = "$which $kind $k is $x $v" if kind else "{what is $x $v||what is $x $v|$x is $v what}"
    return q.apply("query", "class", node), q.say(frame, k=kind, x=it.text, v=verb)


def verify_relation(q: Asker) -> Asked:
    if q.chance(0.4):
        relation, it = _doer(q)
        group = q.some(q.apply("relate", _OPPOSITE[relation], it.node), real=0.7, colored=0)
        return q.apply("exist", None, group.node), q.say(f"is $x ${relation} a $y", x=it.text, y=group.text)
    it, related = q.one(simple=True), q.related()
    if it.node.result == related.node.inputs[0].result:
        raise Unsuitable
    return q.apply(
        "exist", None, q.apply("intersect", None, it.node, related.node)
    ), f"is {it.text} {related.text}"


def _two(q: Asker, omit: str = "") -> tuple[Phrase, Phrase]:
    a, b = q.one(omit, simple=True), q.one(omit, simple=True)
    if a.node.result == b.node.result:
        raise Unsuitable
    return a, b


def choose_relation(q: Asker) -> Asked:
    (a, b), pair = _two(q), ("left", "right") if q.chance(0.7) else ("above", "below")
    counts = (
        q.apply("count", None, q.apply("intersect", None, a.node, q.apply("relate", r, b.node))) for r in pair
    )
    first, second = q.rng.sample(pair, 2)
    frame = (
        "is $a {to the $p or { |to the} $q|$p or $q|on the $p or { |the} $q} of $b"
        if "left" in pair
        else "is $a $p or $q $b"
    )
    return q.apply("more", pair, *counts), q.say(frame, a=a.text, b=b.text, p=first, q=second)


def verify_attribute(both: bool, q: Asker) -> Asked:
    it = q.one("color", simple=both)
    truth = q.pick(it.node.result)
    claims = [
        (truth if q.chance(0.6) else q.imagined())["color"],
        q.rng.choice((truth["size"], "size:small", "size:large")),
    ]
    claims = q.rng.sample(claims, 2) if both else [claims[q.chance(0.1)]]
    text = " and ".join(q.adjective(claim) for claim in claims)
    return q.apply("are", tuple(claims), it.node), q.say(
        "{is $x $c||is $x $c|are $x $c|does $x look $c}", x=it.text, c=q.say("{ | |both} ") * both + text
    )


def choose_attribute(name: str, q: Asker) -> Asked:
    it = q.one(name)
    program, rival = q.apply("query", name, it.node), q.imagined()[name]
    if rival == program.result:
        raise Unsuitable
    a, b = (
        q.adjective(v) if name == "color" else f"a {q.noun(v)}"
        for v in q.rng.sample([program.result, rival], 2)
    )
    return program, q.say(
        f"{{is $x $a or $b||is $x $a or $b|what {'color' * (name == 'color')} is $x, $a or $b}}",
        x=it.text,
        a=a,
        b=b,
    )


def verify_class(q: Asker) -> Asked:
    it = q.one("class")
    value = (q.pick(it.node.result) if q.chance(0.5) else q.imagined())["class"]
    return q.apply("are", (value,), it.node), f"is {it.text} a {q.noun(value)}"


def same_color(q: Asker) -> Asked:
    a, b = _two(q, "color")
    program = q.apply("equal", None, q.apply("query", "color", a.node), q.apply("query", "color", b.node))
    if q.chance(0.2):
        return q.apply("not", None, program), q.say(
            "{do $a and $b have|are $a and $b} different colors", a=a.text, b=b.text
        )
    return program, q.say(
        "{{are $a and $b|do $a and $b have} the same color|{is $a|does $a have} the same color as $b}",
        a=a.text,
        b=b.text,
    )


def larger(q: Asker) -> Asked:
    (a, b), order = _two(q, "size"), q.rng.choice(("largest", "smallest"))
    winner = q.apply("extreme", (order, 0), q.apply("union", None, a.node, b.node))
    word = q.say("{larger|bigger}") if order == "largest" else "smaller"
    if q.chance(0.5):
        return q.apply("query", "class", winner), q.say("$which is $w, $a or $b", w=word, a=a.text, b=b.text)
    return q.apply("equal", None, winner, a.node), f"is {a.text} {word} than {b.text}"


def more(q: Asker) -> Asked:
    a, b = (q.some(plural=True, real=0.85, colored=0) for _ in range(2))
    op, word = q.rng.choice((("greater_than", "more"), ("greater_than", "more"), ("less_than", "fewer")))
    if a.node == b.node:
        raise Unsuitable
    return q.apply(
        op, None, q.apply("count", None, a.node), q.apply("count", None, b.node)
    ), f"are there {word} {a.text} than {b.text}"


PHOTOS = Domain(
    name="photo",
    families=[
        Family("exist", "verify", exist, 3),
        Family("exist by relation", "verify", exist_related, 2),
        Family("verify attribute", "verify", partial(verify_attribute, False), 1.5),
        Family("verify class", "verify", verify_class, 0.7),
        Family("verify side", "verify", verify_half),
        Family("verify relation", "verify", verify_relation, 3),
        Family("count", "query", count, 3),
        Family("count by relation", "query", count_related),
        Family("color", "query", color, 3),
        Family("size", "query", size, 0.4),
        Family("which side", "query", side, 1.5),
        Family("category", "query", category, 2),
        Family("what is it", "query", identify, 1.5),
        Family("what is related", "query", what_related, 3),
        Family("holding, riding, on", "query", what_acted_on, 2.5),
        Family("choose color", "choose", partial(choose_attribute, "color")),
        Family("choose class", "choose", partial(choose_attribute, "class")),
        Family("choose side", "choose", choose_half, 1.5),
        Family("choose relation", "choose", choose_relation, 2),
        Family("and", "logical", partial(exist_two, "and"), 1.5),
        Family("or", "logical", partial(exist_two, "or"), 1.5),
        Family("two attributes", "logical", partial(verify_attribute, True), 0.7),
        Family("same color", "compare", same_color, 1.5),
        Family("larger", "compare", larger, 1.5),
        Family("more of", "compare", more),
    ],
    answers=list(
        dict.fromkeys(
            [
                "yes",
                "no",
                *map(str, range(MOST_OBJECTS + 1)),
                *CLASSES,
                *COLORS,
                "small",
                "large",
                "left",
                "right",
                "top",
                "bottom",
                "above",
                "below",
            ]
        )
    ),
    scene=random_scene,
    speaker=lambda rng, scene, casual: Asker(rng, photo_world(scene), casual),
    features=features,
    geometry=4,
    pairs=photo_pairs,
    noise=detector_noise,
    usual_objects=MOST_OBJECTS,
)
