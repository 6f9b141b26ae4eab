"""Ways in which people point at one object that the official questions never use."""

from collections.abc import Callable

from adaptviz.tasks.clevr.questions.phrases import Asker, Description, Omit, Phrase
from adaptviz.tasks.clevr.questions.world import DIRECTIONS
from adaptviz.tasks.reasoner.programs import Node, Unsuitable

Pointer = Callable[[Asker, Omit], Phrase]

_SIDE = (
    "{SIDEmost|SIDEmost|SIDE most|$far SIDE|far SIDE}",
    "{$far {to the|to the|on the| |toward the} SIDE||{on|to} the { |far} SIDE { | |side}|{on|to} the { |far} SIDE { |side} { | |of the $picture}|all the way {to|on} the SIDE|closest to the SIDE { |side}}",
)
# For each order: words before the noun, and words after it.
EXTREMES = {
    **{side: (_SIDE[0].replace("SIDE", side), _SIDE[1].replace("SIDE", side)) for side in ("left", "right")},
    "front": (
        "{closest|nearest|frontmost||closest|closest|front|front most|most forward|closer}",
        "{{closest|nearest} to the {camera|front}|in { |the} front||closest { |to {you|the viewer}}|{in|at} the { |very} front|in the foreground|{closest|nearest}|$far {forward|to the front}|in front of {all the others|the rest}}",
    ),
    "behind": (
        "{$far|$far|rearmost||$far|back|rear|$far back|most distant|{backmost|back most|rear most}}",
        "{$far { |away} from the camera|$far {away|back}|in the back||$far {away|back}|closest to the back|$far {to|in|towards} the back|{in|at} the {very|far| } {back|rear}|in {back|the background}|behind all the others|$far}",
    ),
    "middle": (
        "{middle|center|central}",
        "{in the {middle|center}||in the {middle|center} { | |of the $picture}|closest to the {middle|center}}",
    ),
    "largest": ("{largest|biggest||largest|biggest|tallest}", "{the|the| } {largest|biggest}"),
    "smallest": ("{smallest||smallest|smallest|tiniest|shortest}", "{the|the| } smallest"),
}


def _ranked(orders: tuple[str, ...], q: Asker, omit: Omit) -> Phrase:
    order = q.rng.choice(orders)
    group = q.some(
        omit={*omit, "size"} if order.endswith("est") else omit, plural=False, lengths=(0, 0, 1, 1, 1, 2)
    )
    if group.node.result.bit_count() < 2 and q.chance(0.85):
        raise Unsuitable
    node, (before, after) = q.apply("extreme", (order, 0), group.node), EXTREMES[order]
    if order.endswith("est") and q.chance(0.1):
        return Phrase(node, q.say("$x $that is " + after, x=group.head), definite=True)
    if order.endswith("est") or q.chance(0.4):
        return Phrase(node, f"{q.say(before)} {group.head}", definite=True)
    return Phrase(node, group.head, q.say(after), definite=True)


def outermost(q: Asker, omit: Omit) -> Phrase:
    return _ranked(DIRECTIONS, q, omit)


def central(q: Asker, omit: Omit) -> Phrase:
    return _ranked(("middle",), q, omit)


def sized(q: Asker, omit: Omit) -> Phrase:
    return _ranked(("largest", "smallest"), q, omit)


def ordinal(q: Asker, omit: Omit) -> Phrase:
    group, side, place = (
        q.several(omit, plural=False),
        q.rng.choice(DIRECTIONS),
        q.rng.choice((0, 1, 1, 1, 1, 2, 2, 3)),
    )
    words = {
        "x": group.head,
        "nth": ("first", "second", "third", "fourth")[place],
        "side": "back" if side == "behind" else side,
    }
    frame = "{$nth $x|$nth $x|$x $nth|$x $that is { |the} $nth} from the $side"
    if place and q.chance(0.2):
        frame = "$nth " + EXTREMES[side][0] + " $x"
    elif group.node.op == "scene" and q.chance(0.3):
        frame = "$nth { |one} from the $side"
    return Phrase(q.apply("extreme", (side, place), group.node), q.say(frame, **words), definite=True)


def _brief(q: Asker, pool: Node | None, omit: Omit) -> Phrase:
    return q.some(pool, omit=omit, plural=False, lengths=(0, 0, 0, 1, 1, 2))


def nearest(q: Asker, omit: Omit) -> Phrase:
    anchor, group = q.chain(0), _brief(q, None, omit)
    clause = q.say("{{closest|closest|nearest} to|$near} $x", x=q.the(anchor))
    return Phrase(q.apply("nearest", None, group.node, anchor.node), group.head, clause, definite=True)


def remotest(q: Asker, omit: Omit) -> Phrase:
    anchor, group = q.chain(0), _brief(q, None, omit)
    clause = q.say("$far { |away} from $x", x=q.the(anchor))
    return Phrase(q.apply("farthest", None, group.node, anchor.node), group.head, clause, definite=True)


def directly(q: Asker, omit: Omit) -> Phrase:
    """Where several objects are behind another, "the one behind it" is the one just behind it."""
    anchor = q.chain(0) if q.chance(0.8) else q.rng.choice((outermost, sized))(q, ())
    pool, clause = q.beyond(anchor)
    group = _brief(q, pool, omit)
    node = q.apply("toward", pool.argument, group.node, anchor.node)
    return Phrase(node, group.head, q.say("{$just| ||$just| | | } $x", x=clause), definite=True)


def ends(q: Asker) -> tuple[Node, Node, str]:
    """Two objects, and the words for being between them."""
    if q.chance(0.35):
        pair = q.several()
        if pair.node.result.bit_count() == 2:
            a, b = (q.apply("extreme", (side, 0), pair.node) for side in ("left", "right"))
            return a, b, q.say("$between {the|the two|the two|two} $x", x=pair.head)
    first, second = q.chain(0), q.chain(0)
    return (
        first.node,
        second.node,
        q.say("$between $a and {$b|$b|$bare}", a=q.the(first), b=q.the(second), bare=second.head),
    )


def between(q: Asker, omit: Omit) -> Phrase:
    a, b, clause = ends(q)
    group = _brief(q, q.apply("between", None, a, b), omit)
    return Phrase(q.apply("amid", None, group.node, a, b), group.head, clause, definite=True)


def hidden(q: Asker, omit: Omit) -> Phrase:
    if q.chance(0.25):
        return q.one(
            q.apply("having", "hidden", q.world.scene),
            q.say("{partially|partly|mostly} {hidden|obscured|blocked|visible}"),
            omit,
        )
    anchor, relation = q.chain(0), "hidden" if q.chance(0.85) else "hiding"
    pool, clause = q.beyond(anchor, relation)
    group = _brief(q, pool, omit)
    return Phrase(q.apply("unique", None, group.node), group.head, clause)


def negated(q: Asker, omit: Omit = (), plural: bool = False) -> tuple[Node, str, str]:
    """The objects that lack a value, its attribute, and "not red"."""
    name = q.attribute(omit)
    value = q.world.attributes[q.pick(q.world.everything)][name]
    return q.apply("without", value, q.world.scene), name, "not " + q.predicate({name: value}, plural)


def non_word(q: Asker, name: str, value: str) -> str:
    """ "non blue", as a person's "non-blue" is read."""
    word = q.say(f"{{{value}|${value}_like}}" if name == "shape" else f"${value}")
    if word.startswith("non"):
        raise Unsuitable
    return f"non {word}"


def non(q: Asker, name: str, value: str, description: Description, plural: bool = False) -> str:
    """ "non blue cubes", "small non blue cubes" or "non cubes"."""
    if name == "shape" and not description and q.chance(0.5):
        return f"non {value}{'s' * plural}"
    word = non_word(q, name, value)
    if "size" in description and q.chance(0.6):
        rest = {n: v for n, v in description.items() if n != "size"}
        return q.say(f"${description['size']} {word} {q.noun(rest, plural)}")
    return f"{word} {q.noun(description, plural)}"


def excepted(q: Asker, omit: Omit) -> Phrase:
    pool, name, clause = negated(q)
    found = q.one(pool, "", {name, *omit})
    if q.chance(0.4):
        described = {n: v for n, v in q.world.attributes[q.pick(found.node.result)].items() if n not in omit}
        description = dict(q.rng.sample(list(described.items()), q.rng.choice((0, 1, 1))))
        description.pop(name, None)
        node = q.apply("unique", None, q.filtered(pool, description))
        return Phrase(node, non(q, name, pool.argument, description))
    return Phrase(
        found.node, q.say("$x {$that is|$that is|$that is|but} $clause", x=found.head, clause=clause)
    )


def odd(q: Asker, omit: Omit) -> Phrase:
    """The one that differs from all the rest of its group."""
    name = q.attribute()
    group = q.several({name, *omit}, plural=False)
    twins = q.apply("twinned", name, group.node)
    if not twins.result:
        raise Unsuitable
    node = q.apply("unique", None, q.apply("exclude", None, group.node, twins))
    frame = "$x $that {{is|has} a different $name {than|from} the {others|rest}|has a unique $name|is not the same $name as the {others|rest}|is the only one of its $name|does not {share its $name with|match the $name of} {the others|any other}}"
    return Phrase(node, q.say(frame, x=group.head, name=name), definite=True)


def anyhow(q: Asker, omit: Omit = (), plain: float = 0.55) -> Phrase:
    """One object, pointed at in any of the common ways."""
    if q.chance(plain):
        return q.chain(q.chance(0.2), omit)
    return q.rng.choice((outermost, outermost, outermost, sized, sized, nearest, directly, central))(q, omit)
