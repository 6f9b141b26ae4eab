"""The 90 official question families, in their official order."""

from functools import partial

from adaptviz.tasks.clevr.questions.phrases import Asker, Phrase
from adaptviz.tasks.clevr.scenes import ATTRIBUTES
from adaptviz.tasks.reasoner.grammar import Asked, Family
from adaptviz.tasks.reasoner.programs import Unsuitable

_COMPARE_COUNTS = {
    "equal": "{are there {an equal|the same} $number of $a and $b|is the $number of $a the same as the $number of $b||is the $number of $a equal to the $number of $b|are there as many $a as $b|is there {an equal|the same} $number of $a {and|as|to} $b}",
    "less_than": "{are there fewer $a than $b|is the $number of $a less than the $number of $b||are there {fewer|less} $a $here than { |there are} $b}",
    "greater_than": "{are there more $a than $b|is the $number of $a greater than the $number of $b||{are|are|is} there more $a $seldom_here than { | |there are} $b}",
}


def _group(q: Asker, hops: int, omit: tuple[str, ...] = (), rare: bool = False) -> Phrase:
    pool, clause = q.beyond(q.chain(0)) if hops else (q.world.scene, "")
    if not rare or q.chance(0.3):
        return q.some(pool, clause, omit)
    description = q.description(pool.result, omit, (2, 2, 3, 3, 4))
    description = {
        name: q.rng.choice(ATTRIBUTES[name]) if q.chance(0.6) else value
        for name, value in description.items()
    }
    return Phrase(q.filtered(pool, description), q.noun(description, True), clause)


def hop(hops: int, goal: str, q: Asker) -> Asked:
    if goal in ATTRIBUTES:
        return q.query(q.chain(hops, {goal}), goal)
    if not hops:
        return q.summarise(goal)
    anchor = q.chain(hops - 1)
    opening, name = q.about(anchor)
    program, text = q.summarise(goal, *q.beyond(anchor, name=name))
    return program, f"{opening} {text}"


def compare_counts(op: str, hops: tuple[int, int], q: Asker) -> Asked:
    a, b = (_group(q, n) for n in hops)
    if a.node == b.node:
        raise Unsuitable
    program = q.apply(op, None, q.apply("count", None, a.node), q.apply("count", None, b.node))
    return program, q.say(_COMPARE_COUNTS[op] + " $seldom_here", a=q.spoken(a, True), b=q.spoken(b, True))


def compare_objects(attribute: str, a: Phrase, b: Phrase, q: Asker) -> Asked:
    if a.node.result == b.node.result:
        raise Unsuitable
    opening, it = q.about(a)
    frames = "is $it $alike|does $it have $same $name as $b|"
    if opening:
        frames += "is its $name the same as $b"
    else:
        both = "are $it and $b $made $same $name|" if attribute == "material" else ""
        frames += (
            both
            + "is the $name of $it the same as $b|do $it and $b have $same $name||is $it $alike|is $it $alike|are $it and $b { |of|both} $same $name|does the $name of $it match { |that of} $b|is the $name of $it the same as the $name of $b"
        )
    other = q.the(b)
    text = q.say(
        "{" + frames + "}", it=it, b=other, name=q.say(f"${attribute}"), alike=q.alike(attribute, other)
    )
    return q.apply("equal", None, *(q.apply("query", attribute, p.node) for p in (a, b))), f"{opening} {text}"


def comparison(attribute: str, hops: tuple[int, int], q: Asker) -> Asked:
    # People sometimes name the very attribute that they ask about.
    omit = () if q.chance(0.3 * q.casual) else (attribute,)
    return compare_objects(attribute, q.chain(hops[0], omit), q.chain(hops[1], omit), q)


def both_relations(goal: str, q: Asker) -> Asked:
    (a, first), (b, second) = q.beyond(q.chain(0)), q.beyond(q.chain(0))
    if a == b:
        raise Unsuitable
    clause = q.say("{$a and $b|both $a and $b||$a and $b|$a but $b|$a and also $b}", a=first, b=second)
    return q.summarise(goal, q.apply("intersect", None, a, b), clause)


def sharing(attribute: str, goal: str, filtered: bool, anchor: Phrase | None, q: Asker) -> Asked:
    anchor = anchor or q.chain(0, {attribute})
    pool, name = q.apply("same", attribute, anchor.node), q.the(anchor)
    slots = {"alike": q.alike(attribute, name), "name": q.say(f"${attribute}"), "b": name}
    plural = goal == "count" or (goal == "exist" and q.chance(0.5))
    have = (
        "{have $same $name as||have $same $name as|share {the|a|the same} $name with|match the $name of} $b"
    )
    has = "{has $same $name as||has $same $name as|shares {the|a|its} $name with|matches the $name of} $b"
    clause = q.say(
        "{$that are $alike|$that " + have + "|$alike}"
        if plural
        else "{$that is $alike|$that is $alike|$that " + has + "|$alike}",
        **slots,
    )
    if goal in ATTRIBUTES:
        found = q.one(pool, "", {attribute, goal})
        return q.query(Phrase(found.node, q.say("{ | |other} $x $clause", x=found.head, clause=clause)), goal)
    group = q.some(pool, clause, {attribute}, plural=plural, lengths=(1, 1, 2, 2, 3) if filtered else (0,))
    if goal == "count":
        frame = "$how_many { |other} $x {are $alike|are $alike|are there of $same $name as $b|" + have + "}"
    elif plural:
        frame = "are there any { |other} $x $clause"
    else:
        frame = (
            "is there {a|another|any other} $x $clause"
            if filtered
            else "is there {anything else|any other $x||another $x|a $x|anything} $clause"
        )
    return q.apply(goal, None, group.node), q.say(frame, x=group.head, clause=clause, **slots)


def either(hops: tuple[int, int], shared: str | None, q: Asker) -> Asked:
    # Two descriptions of real objects would seldom give the answers 0 and 1. But sets that overlap are the hard case.
    rare = not any(hops) or q.chance(0.5)
    a, b = (_group(q, n, (shared,) if shared else (), rare) for n in hops)
    if a.node == b.node:
        raise Unsuitable
    union = q.apply("union", None, a.node, b.node)
    outer = {}
    if shared:  # a value taken from the union alone would never give the answer 0
        member = q.world.attributes[q.pick(union.result or q.world.everything)]
        outer[shared] = member[shared] if q.chance(0.25) else q.rng.choice(ATTRIBUTES[shared])
    frame = "$how_many $x are { |either} $a or $b"
    if not shared and not any(hops) and q.chance(q.casual):
        frame = "{$how_many $a {or|and} $b $there|what is the total number of $a and $b}"
    text = q.say(frame, x=q.noun(outer, True), a=q.spoken(a, True), b=q.spoken(b, True))
    return q.apply("count", None, q.filtered(union, outer)), text


def _families() -> list[Family[Asker]]:
    size, color, material, shape = names = tuple(ATTRIBUTES)
    sides = {
        (0, 0): "",
        (1, 0): ", first by relation",
        (0, 1): ", second by relation",
        (1, 1): ", both by relation",
    }
    verbs = {"equal": "as many", "less_than": "fewer", "greater_than": "more"}

    def hops(n: int, goals: tuple[str, ...], weight: float = 1.0) -> list[Family[Asker]]:
        word = ("zero", "one", "two", "three")[n]
        return [Family(f"{word} hop: {goal}", f"{word}_hop", partial(hop, n, goal), weight) for goal in goals]

    counts = [(op, h) for h in ((0, 0), (1, 0), (1, 1)) for op in verbs]
    compared = [(name, (0, 0)) for name in names] + [
        (name, h) for name in names for h in ((1, 0), (0, 1), (1, 1))
    ]
    shared = [
        (name, goal, filtered) for filtered in (False, True) for goal in ("exist", "count") for name in names
    ]
    shared += [(name, goal, True) for name in names for goal in names if goal != name]
    unions = [
        ((0, 0), None),
        ((0, 0), size),
        ((0, 0), color),
        ((1, 1), None),
        ((0, 0), material),
        ((0, 0), shape),
        ((1, 0), None),
        ((0, 1), None),
    ]
    return [
        *(
            Family(verbs[op] + sides[h], "compare_integer", partial(compare_counts, op, h), 2)
            for op, h in counts
        ),
        *(
            Family(f"equal {name}{sides[h]}", "comparison", partial(comparison, name, h), 1.7)
            for name, h in compared
        ),
        *hops(3, ("count", "exist", size, shape, color, material), 1.8),
        *(
            Family(f"and: {goal}", "single_and", partial(both_relations, goal), 1.8)
            for goal in ("count", *names)
        ),
        *(
            Family(
                f"same {name}: {goal}{', filtered' * (filtered and goal not in names)}",
                "same_relate",
                partial(sharing, name, goal, filtered, None),
                0.6,
            )
            for name, goal, filtered in shared
        ),
        *(
            Family(
                f"or{sides[h]}{f', within a {name}' * bool(name)}",
                "single_or",
                partial(either, h, name),
                (3, 7, 20)[sum(h)],
            )
            for h, name in unions
        ),
        *hops(1, ("count", "exist", *names), 1.2),
        *hops(2, ("count", "exist", *names), 1.4),
        *hops(0, ("count", "exist"), 2.5),
        *hops(0, (shape, material, color, size)),
    ]


OFFICIAL = _families()
