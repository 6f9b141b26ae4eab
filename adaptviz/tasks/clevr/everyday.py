"""Families for what people ask that the official questions do not."""

from functools import partial

from adaptviz.networks.grammar import Asked, Family
from adaptviz.networks.programs import Node, Unsuitable
from adaptviz.networks.words import NUMBER_WORDS
from adaptviz.tasks.clevr import pointing
from adaptviz.tasks.clevr.official import compare_objects, sharing
from adaptviz.tasks.clevr.phrases import Asker, Description, Phrase
from adaptviz.tasks.clevr.pointing import Pointer, anyhow
from adaptviz.tasks.clevr.scenes import ATTRIBUTES


def _claim(q: Asker, pool: int | None = None) -> Description:
    return q.description(pool or q.world.everything, lengths=(1, 1, 1, 1, 2))


def _all_of(q: Asker, group: Phrase) -> str:
    """ "all the cubes", or for two of them also "both cubes" and "the two cubes"."""
    count = group.node.result.bit_count()
    if count == 2 and q.chance(0.7):
        return q.say("{both|both { |of} the|the two|the two} $x", x=group.head)
    return q.say(
        "{all the $x|all of the $x|all $x|the $x|the $x all||all {the|these|of these} $x|the $n $x} $seldom_here",
        x=group.head,
        n=NUMBER_WORDS[count],
    )


def _rival(q: Asker, name: str, value: str) -> str:
    return q.rng.choice([other for other in ATTRIBUTES[name] if other != value])


def ask_about(pointer: Pointer, q: Asker) -> Asked:
    name = q.rng.choice(("color", "color", "color", "shape", "shape", "material", "size"))
    if pointer is pointing.sized and name == "size":
        raise Unsuitable
    return q.query(pointer(q, {name}), name)


def identify(q: Asker) -> Asked:
    claim = q.description(q.world.everything, {"shape"}, (1, 1, 2))
    node = q.apply("unique", None, q.filtered(q.world.scene, claim))
    frame = "{$what {object|shape|item} is $is|what is the $x|what is the $thing $that is $is}"
    return q.apply("query", "shape", node), q.say(frame, **{"is": q.predicate(claim), "x": q.noun(claim)})


def verify(q: Asker) -> Asked:
    names = _claim(q)
    subject = anyhow(q, names)
    truth = q.world.attributes[q.pick(subject.node.result)]
    claim = {name: truth[name] for name in names}
    if q.chance(0.5):
        name = q.rng.choice(list(claim))
        claim[name] = _rival(q, name, claim[name])
    opening, it = q.about(subject)
    return q.apply("are", tuple(claim.values()), subject.node), f"{opening} is {it} {q.predicate(claim)}"


def choose(q: Asker) -> Asked:
    name = q.rng.choice((*ATTRIBUTES, "material", "material"))
    subject = anyhow(q, {name})
    program = q.apply("query", name, subject.node)
    a, b = (
        q.predicate({name: v}) for v in q.rng.sample([program.result, _rival(q, name, program.result)], 2)
    )
    return program, q.say("{is $x||is $x|is $x|$x is} $a or $b", x=q.the(subject), a=a, b=b)


def verify_relation(relations: tuple[str, ...], q: Asker) -> Asked:
    a, b = q.chain(0), q.chain(0)
    if a.node.result == b.node.result:
        raise Unsuitable
    pool, clause = q.beyond(b, q.rng.choice(relations))
    return q.apply("exist", None, q.apply("intersect", None, a.node, pool)), f"is {q.the(a)} {clause}"


def related(relations: tuple[str, ...], q: Asker) -> Asked:
    relation = q.rng.choice(relations)
    omit = {"size"} if relation.endswith("er") else set()
    return q.summarise(q.rng.choice(("count", "exist")), *q.beyond(q.chain(0), relation), omit)


def from_pointed(q: Asker) -> Asked:
    goal = q.rng.choice(("count", "exist", q.attribute()))
    return q.summarise(goal, *q.beyond(anyhow(q, plain=0)))


def like_pointed(q: Asker) -> Asked:
    name = q.attribute()
    if q.chance(0.5):
        a, b = q.rng.sample([anyhow(q, {name}, 0), anyhow(q, {name}, 0.8)], 2)
        return compare_objects(name, a, b, q)
    return sharing(name, q.rng.choice(("count", "exist")), q.chance(0.4), anyhow(q, {name}, 0), q)


def among(q: Asker) -> Asked:
    a, b, clause = pointing.ends(q)
    return q.summarise(q.rng.choice(("count", "exist")), q.apply("between", None, a, b), clause)


def _those_that(q: Asker, goal: str, head: str, node: Node, predicate: str) -> Asked:
    frames = {
        "count": "{$how_many $of_the $x $seldom_here are { | | |also} $p|$how_many $of_the $x are $p||$how_many $of_the $x are $p|what is the $number of $x $that are $p|$how_many $x are there $that are $p}",
        "exist": "{are any { |of the} $x $seldom_here $p|are there any $x $that are $p||are {any|some|either} of the $x $p}",
    }
    return q.apply(goal, None, node), q.say(frames[goal], x=head, p=predicate)


def predicated(goal: str, q: Asker) -> Asked:
    claim = _claim(q)
    group = q.some(omit=claim, lengths=(0, 0, 1, 1, 1, 2))
    return _those_that(q, goal, group.head, q.filtered(group.node, claim), q.predicate(claim, True))


def predicated_or(q: Asker) -> Asked:
    first = q.description(q.world.everything, lengths=(1,))
    name = q.rng.choice((*first, *first, q.attribute()))
    second = {name: _rival(q, name, first.get(name, ""))}
    group = q.some(omit={*first, name}, lengths=(0, 0, 1))
    node = q.apply("union", None, q.filtered(group.node, first), q.filtered(group.node, second))
    text = q.say("{ |either} $a or $b", a=q.predicate(first, True), b=q.predicate(second, True))
    return _those_that(q, "count" if q.chance(0.75) else "exist", group.head, node, text)


def negation(goal: str, q: Asker) -> Asked:
    pool, name, text = pointing.negated(q, plural=True)
    if q.chance(0.25):
        also = q.description(pool.result, {name}, (1,))
        text = q.say("$a {but|and|but are|and are} $b", a=q.predicate(also, True), b=text)
        return _those_that(q, goal, q.say("$things"), q.filtered(pool, also), text)
    group = q.some(pool, omit={name}, lengths=(0, 0, 1, 1, 2))
    if goal == "count" and q.chance(0.2):
        frame = "{if {all|all of| } the $gone {are|were} removed, how many $x {are left|remain|would be left|would there be}|how many $x {other than|besides|except} { |the} $gone are there|if you remove the $gone, how many $x {are left|will remain}}"
        return q.apply("count", None, group.node), q.say(
            frame, x=group.head, gone=q.noun({name: pool.argument}, True)
        )
    return _those_that(q, goal, group.head, group.node, text)


def rolling(q: Asker) -> Asked:
    group = q.some(q.apply("without", "cube", q.world.scene), omit={"shape"}, lengths=(0, 0, 1))
    return q.apply("count", None, group.node), q.say(
        "how many $of_the $x {can|could|would|will|are able to} roll", x=group.head
    )


def every(q: Asker) -> Asked:
    name = q.attribute()
    group = q.several({name})
    value = q.world.attributes[q.pick(group.node.result if q.chance(0.85) else q.world.everything)][name]
    return q.apply("are", (value,), group.node), f"are {_all_of(q, group)} {q.predicate({name: value}, True)}"


def majority(q: Asker) -> Asked:
    name = q.attribute()
    group = q.several({name})
    value = q.world.attributes[q.pick(group.node.result)][name]
    text = q.say(
        "are {most|most|the majority|more than half} of the $x $p",
        x=group.head,
        p=q.predicate({name: value}, True),
    )
    return q.apply("mostly", value, group.node), text


def uniform(q: Asker) -> Asked:
    names = tuple(dict.fromkeys([q.attribute(), q.attribute()][: 1 + q.chance(0.15)]))
    group = q.several(names)
    program = q.apply("uniform", names, group.node)
    slots = {"x": _all_of(q, group), "name": " and ".join(q.say(f"${name}") for name in names)}
    if len(names) == 1 and group.node.result.bit_count() == 2 and q.chance(0.2):
        return q.apply("not", None, program), q.say(
            "{are $x|do $x have} different $n", n=names[0] + "s", **slots
        )
    made = "|are $x $made $same $name" * 2 * (names == ("material",))
    return program, q.say(
        "{are $x $same $name|are $x $same $name|do $x {have|share} $same $name"
        + made
        + "||are $x {of the same|identical in|alike in|the same in|equal in} $name|are $x $same $name}",
        **slots,
    )


def elided(q: Asker) -> Asked:
    """ "Are the red and blue cubes the same size?" """
    name = q.attribute({"color", "shape"})
    group = q.several(set(ATTRIBUTES) - {"shape"}, plural=q.chance(0.7))
    colors = [q.world.attributes[q.pick(group.node.result)]["color"] for _ in range(2)]
    if colors[0] == colors[1]:
        raise Unsuitable
    values = (
        q.apply("query", name, q.apply("unique", None, q.apply("filter", c, group.node))) for c in colors
    )
    text = q.say(f"are the ${colors[0]} and {{ |the}} ${colors[1]} $x $same ${name}", x=group.head)
    return q.apply("equal", None, *values), text


def only(q: Asker) -> Asked:
    subject = q.chain(0)
    truth = q.world.attributes[q.pick(subject.node.result)]
    kind = {name: truth[name] for name in _claim(q)}
    others = q.apply("exclude", None, q.filtered(q.world.scene, kind), subject.node)
    return q.apply("not", None, q.apply("exist", None, others)), q.say(
        "is the $x the only $kind $here", x=subject.head, kind=q.noun(kind)
    )


def differ(q: Asker) -> Asked:
    name = q.attribute()
    anchor = q.chain(0, {name})
    clause = q.say("{a different $name {than|from}|not the same $name as} $x", name=name, x=q.the(anchor))
    if q.chance(0.6):
        return q.summarise(
            q.rng.choice(("count", "exist", q.attribute({name}))),
            q.apply("different", name, anchor.node),
            clause,
            {name},
        )
    subject = q.chain(0, {name})
    program, _ = compare_objects(name, subject, anchor, q)
    return q.apply("not", None, program), f"is {q.the(subject)} {clause}"


def distinct(q: Asker) -> Asked:
    name = q.rng.choice(("color", "color", "color", "shape", "shape", "material", "size"))
    slots = {"names": q.say("{$n|$n|$n|{types|kinds} of $n}", n=name + "s"), "name": name}
    if q.chance(0.6):
        # Without "different", people mean objects when they say shapes.
        slots["kind"] = q.say("{different|different|unique|distinct" + "| | " * (name != "shape") + "}")
        return q.apply("distinct", name, q.world.scene), q.say("how many $kind $names $there", **slots)
    group = q.several({name})
    frame = "how many {different|different|unique} {$names of $x are there|$names {are the $x|do the $x have|are among the $x}}"
    return q.apply("distinct", name, group.node), q.say(frame, x=group.head, **slots)


def commonest(q: Asker) -> Asked:
    name, most = q.attribute(), q.chance(0.8)
    whole = q.chance(0.6)
    group = Phrase(q.world.scene, q.say("$things")) if whole else q.several({name})
    frame = "{what is the $most $often $name|$what $name is { |the} $most $often|$what $name {appears|occurs|is seen|is represented|is used} {the $most|$most often|$most frequently}} "
    frame += "$here" if whole else "{among|of} the $x"
    if most and q.chance(0.25):
        frame = (
            "$what $name are {most|the majority} of the $x"
            if q.chance(0.7) or not whole
            else "{what is the {predominant|dominant|main} $name|what $name is {predominant|dominant}} $here"
        )
    slots = {
        "most": "most" if most else "least",
        "often": q.say("{common|common|frequent||common|popular|numerous|abundant|represented}"),
    }
    return q.apply("commonest" if most else "rarest", name, group.node), q.say(
        frame, name=name, x=group.head, **slots
    )


def shared_value(q: Asker) -> Asked:
    name = q.attribute()
    group = q.several({name})
    frame = "{$what $name are $x|$what $name are $x|what is the $name of $x|$what $name do $x {share|have in common}|$x are $what $name}"
    return q.apply("query", name, group.node), q.say(frame, name=name, x=_all_of(q, group))


def twins(q: Asker) -> Asked:
    name = q.attribute({"size", "material"})
    group = q.several({name})
    node = q.apply("twinned", name, group.node)
    if q.chance(0.5):
        frame = "{are any two $x the same $name|are there { |any} two $x {of|with|that are|that have} the same $name|do any { |of the} $x {share a|have the same} $name|is there a pair of $x of the same $name}"
        return q.apply("exist", None, node), q.say(frame, x=group.head, name=name)
    frame = "$what $name {is shared by {two|more than one|multiple} $x|do two { |of the} $x {share|have in common}|are two of the $x|are the { |two} {matching|identical} $x|are the two $x that are the same $name}"
    return q.apply("query", name, node), q.say(frame, x=group.head, name=name)


def more_of(q: Asker) -> Asked:
    name = q.rng.choice(("shape", "shape", "material", "material", "color", "size"))
    values = q.rng.sample(ATTRIBUTES[name], 2)
    rest = q.description(q.world.everything, {name}, (0, 0, 0, 1))
    kinds = [{n: {**rest, name: value}[n] for n in ATTRIBUTES if n in rest or n == name} for value in values]
    counts = (q.apply("count", None, q.filtered(q.world.scene, kind)) for kind in kinds)
    first = q.say(f"${values[0]}") if name != "shape" and q.chance(0.5) else q.noun(kinds[0], True)
    return q.apply("more", tuple(values), *counts), q.say(
        "{are|are|are|is} there more $a or { | | |more} $b $seldom_here", a=first, b=q.noun(kinds[1], True)
    )


def number(q: Asker) -> Asked:
    description = q.description(q.world.everything, lengths=(0, 1, 1, 1, 2))
    count = q.apply("count", None, q.filtered(q.world.scene, description))
    n = min(10, max(1, count.result + q.rng.choice((-2, -1, -1, 0, 0, 0, 1, 1, 2))))
    op, bound, words = q.rng.choice(
        [
            ("equal", n, "{ | |exactly|only} $n"),
            ("equal", n, "$n"),
            ("greater_than", n, "more than $n"),
            ("greater_than", n - 1, "{at least $n|$n or more}"),
            ("less_than", n, "{fewer|less} than $n"),
        ]
    )
    text = q.say(
        f"{'is' if n == 1 else 'are'} there {words} $x $here", n=NUMBER_WORDS[n], x=q.noun(description, n > 1)
    )
    return q.apply(op, None, count, q.apply("constant", bound)), text


EVERYDAY: list[Family[Asker]] = [
    Family("what is it", "everyday", identify),
    Family("is it so", "everyday", verify, 4),
    Family("this or that", "everyday", choose, 2),
    Family("how many are so", "everyday", partial(predicated, "count"), 3),
    Family("are any so", "everyday", partial(predicated, "exist"), 1.5),
    Family("are this or that", "everyday", predicated_or, 1.5),
    Family("is it there", "everyday", partial(verify_relation, ("left", "right", "front", "behind")), 1.5),
    Family("can roll", "everyday", rolling, 0.3),
    Family("not: count", "negation", partial(negation, "count"), 2.5),
    Family("not: exist", "negation", partial(negation, "exist")),
    Family("not: query", "negation", partial(ask_about, pointing.excepted), 1.5),
    Family("different", "negation", differ, 1.5),
    Family("odd one out", "negation", partial(ask_about, pointing.odd)),
    Family("only", "negation", only),
    Family("all or both are so", "quantifier", every, 2.5),
    Family("all or both alike", "quantifier", uniform, 4),
    Family("red and blue alike", "quantifier", elided, 0.6),
    Family("what they share", "quantifier", shared_value, 1.2),
    Family("any two alike", "quantifier", twins),
    Family("most are so", "quantifier", majority, 0.7),
    Family("how many kinds", "quantifier", distinct, 1.5),
    Family("most common", "quantifier", commonest, 1.5),
    Family("more of which", "quantifier", more_of, 2),
    Family("at least, exactly", "quantifier", number, 1.5),
    Family("leftmost, closest", "superlative", partial(ask_about, pointing.outermost), 5),
    Family("largest, smallest", "superlative", partial(ask_about, pointing.sized), 2.5),
    Family("in the middle", "superlative", partial(ask_about, pointing.central)),
    Family("second from the left", "superlative", partial(ask_about, pointing.ordinal), 0.7),
    Family("beyond a superlative", "superlative", from_pointed, 1.5),
    Family("like a superlative", "superlative", like_pointed, 2),
    Family("is it larger", "superlative", partial(verify_relation, ("larger", "smaller")), 0.8),
    Family("larger ones", "superlative", partial(related, ("larger", "smaller")), 0.8),
    Family("closest to", "proximity", partial(ask_about, pointing.nearest), 2.5),
    Family("farthest from", "proximity", partial(ask_about, pointing.remotest), 0.8),
    Family("directly behind", "proximity", partial(ask_about, pointing.directly), 3),
    Family("next to", "proximity", partial(related, ("near",)), 0.8),
    Family("between: query", "proximity", partial(ask_about, pointing.between), 2.5),
    Family("between: count, exist", "proximity", among, 0.8),
    Family("hidden by", "proximity", partial(ask_about, pointing.hidden), 1.5),
]
