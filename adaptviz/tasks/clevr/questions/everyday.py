"""Families for what people ask that the official questions do not."""

from functools import partial

from adaptviz.data import NUMBER_WORDS
from adaptviz.tasks.clevr.questions import pointing
from adaptviz.tasks.clevr.questions.official import compare_objects, sharing
from adaptviz.tasks.clevr.questions.phrases import Asker, Description, Phrase
from adaptviz.tasks.clevr.questions.pointing import Pointer, anyhow
from adaptviz.tasks.clevr.scenes import ATTRIBUTES
from adaptviz.tasks.reasoner.grammar import Asked, Family
from adaptviz.tasks.reasoner.programs import Node, Unsuitable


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
    return q.query(pointer(q, {name}), name)


def identify(q: Asker) -> Asked:
    claim = q.description(q.world.everything, {"shape"}, (1, 1, 2))
    node = q.apply("unique", None, q.filtered(q.world.scene, claim))
    frame = "{$what {object|shape|item} is $is|what is the only $x|what is the $x|what is the $thing $that is $is}"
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
    frame = "$opening is $it $p"
    if len(claim) == 1 and not opening and q.chance(0.15):
        frame = f"is the {next(iter(claim))} of $it $p"
    text = q.say(frame, opening=opening, it=it, p=q.predicate(claim))
    return q.apply("are", tuple(claim.values()), subject.node), text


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
        "count": "{$how_many $of_the $x $seldom_here are { | | |also} $p|$how_many $of_the $x are $p||$how_many $of_the $x are $p|what is the $number of $x $that are $p|$how_many $x are there $that are $p|{of|out of|among} { |all} the $x how many are $p|$how_many $x $that are $p { |are there}}",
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
    if goal == "exist" and q.chance(0.3):
        group = q.several({name}) if q.chance(0.7) else Phrase(q.world.scene, "")
        subject = "are there any $x" if group.head else "{is there anything|are there any $things}"
        frame = subject + " {other than|besides|except} { |the} $gone"
        found = q.apply("exist", None, q.apply("without", pool.argument, group.node))
        return found, q.say(frame, x=group.head, gone=q.noun({name: pool.argument}, True))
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
    names = _claim(q)
    group = q.several(names)
    member = q.world.attributes[q.pick(group.node.result if q.chance(0.85) else q.world.everything)]
    claim = {name: member[name] for name in names}
    text = f"are {_all_of(q, group)} {q.predicate(claim, True)}"
    return q.apply("are", tuple(claim.values()), group.node), text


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
        "{are $x $same $name|are $x $same $name|do $x {have|share} $same $name|are $x of $same $name"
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
            else "{what is the {predominant|dominant|main} $name|what $name is {predominant|dominant}|what is the $name of {most|the majority} of the $x|$what $name is there the most of} $here"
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
    program = q.apply("more", tuple(values), *counts)
    if q.chance(0.2):
        a, b = (q.predicate({name: value}, True) for value in values)
        return program, q.say(
            "are {more|more of the|most of the} $x $a or $b", x=q.noun(rest, True), a=a, b=b
        )
    frame = "{are|are|are|is} there more $a or { | | |more} $b $seldom_here"
    return program, q.say(frame, a=first, b=q.noun(kinds[1], True))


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
    frame = f"{'is' if n == 1 else 'are'} there {words} $x $here"
    if description and n > 1 and q.chance(0.15):
        frame = f"are {words} of the $things {q.predicate(description, True)}"
    text = q.say(frame, n=NUMBER_WORDS[n], x=q.noun(description, n > 1))
    return q.apply(op, None, count, q.apply("constant", bound)), text


def nothing_but(q: Asker) -> Asked:
    """ "Are there only cubes?" Few scenes are so, so this is asked of groups too."""
    name = q.attribute()
    whole = q.chance(0.6)
    group = Phrase(q.world.scene, q.say("$things")) if whole else q.several({name})
    claim = {
        name: q.world.attributes[q.pick(group.node.result if q.chance(0.8) else q.world.everything)][name]
    }
    frame = "{are there|are there|are there|do you see|does the $picture {have|contain|show}} {only|only|only|just|nothing but} $kind $here"
    if not whole:
        frame = "{are the $x {only|all} $p|are there only $kind among the $x}"
    elif q.chance(0.3):
        frame = (
            "{is {everything|every $thing|each $thing} $seldom_here $one|are $kind the only $things $here}"
        )
    text = q.say(
        frame, x=group.head, kind=q.noun(claim, True), p=q.predicate(claim, True), one=q.predicate(claim)
    )
    return q.apply("are", tuple(claim.values()), group.node), text


_HALVES = {
    "left": "{on|on|on|to|at|in} the left { | | |side|half} { | | |of the $picture}",
    "right": "{on|on|on|to|at|in} the right { | | |side|half} { | | |of the $picture}",
    "front": "{in the front|at the front|in the foreground|in the front half}",
    "behind": "{in the back|at the back|in the background|in the back half}",
}


def in_half(q: Asker) -> Asked:
    """ "Is there a cube on the left?" With nothing to be left of, it is the picture's left half."""
    side = q.rng.choice(("left", "right", *_HALVES))
    place = q.say(_HALVES[side])
    if q.chance(0.2):
        subject = q.chain(0)
        return q.apply("exist", None, q.apply("half", side, subject.node)), f"is {q.the(subject)} {place}"
    counting = q.chance(0.35)
    plural = counting or q.chance(0.4)
    group = q.some(plural=plural, lengths=(0, 1, 1, 1, 1, 2, 2))
    found = Phrase(q.apply("half", side, group.node), group.head, place)
    return q.count(found) if counting else q.exist(found, plural)


def how_big(q: Asker) -> Asked:
    return q.query(pointing.sized(q, ()), "size")


def two_kinds(op: str, q: Asker) -> Asked:
    """ "Is there a red cube or a blue sphere?", and the same with "and"."""
    plural = q.chance(0.3)
    kinds = [q.description(q.world.everything, lengths=(1, 2, 2, 2, 3)) for _ in range(2)]
    for kind in kinds:
        if op == "or" and q.chance(0.6):  # or else there would nearly always be one
            name = q.rng.choice(list(kind))
            kind[name] = _rival(q, name, kind[name])
    if kinds[0] == kinds[1]:
        raise Unsuitable
    a, b = (q.filtered(q.world.scene, kind) for kind in kinds)
    if op == "or":
        program = q.apply("exist", None, q.apply("union", None, a, b))
    else:
        program = q.apply("and", None, q.apply("exist", None, a), q.apply("exist", None, b))
    frame = (
        "{are there|do you see} {any|any| } $a $op { | |any} $b"
        if plural
        else "{is there|is there|do you see} $lead a $a $op {a|a|a| } $b"
    )
    lead = q.say("{ | | |either}" if op == "or" else "{ | | |both}")
    return program, q.say(
        frame + " $seldom_here", a=q.noun(kinds[0], plural), b=q.noun(kinds[1], plural), op=op, lead=lead
    )


def either_color(q: Asker) -> Asked:
    """ "How many red or blue cubes are there?" """
    rest = q.description(q.world.everything, {"color", "size"}, (0, 1, 1, 1))
    first = q.world.attributes[q.pick(q.world.everything)]["color"]
    colors = q.rng.sample([first, _rival(q, "color", first)], 2)
    node = q.apply("union", None, *(q.filtered(q.world.scene, rest | {"color": color}) for color in colors))
    counting = q.chance(0.6)
    plural = counting or q.chance(0.5)
    group = Phrase(node, q.say(f"${colors[0]} or ${colors[1]} {q.noun(rest, plural)}"))
    return q.count(group) if counting else q.exist(group, plural)


def prefixed(q: Asker) -> Asked:
    """ "How many non-blue cubes are there?" """
    pool, name, _ = pointing.negated(q)
    description = q.description(pool.result, {name}, (0, 0, 1, 1, 1, 2))
    counting = q.chance(0.65)
    plural = counting or q.chance(0.5)
    node = q.filtered(pool, description)
    if q.chance(0.15):
        claim = pointing.non_word(q, name, pool.argument)
        return _those_that(q, "count" if counting else "exist", q.noun(description, True), node, claim)
    group = Phrase(node, pointing.non(q, name, pool.argument, description, plural))
    return q.count(group) if counting else q.exist(group, plural)


def neither(q: Asker) -> Asked:
    pool, first, _ = pointing.negated(q)
    second = q.rng.choice((first, q.attribute()))
    value = q.world.attributes[q.pick(pool.result)][second]
    group = q.some(q.apply("without", value, pool), omit={first, second}, lengths=(0, 0, 0, 1))
    a, b = q.predicate({first: pool.argument}, True), q.predicate({second: value}, True)
    text = q.say("{not $a or $b|not $a and not $b|neither $a nor $b}", a=a, b=b)
    return _those_that(q, "count" if q.chance(0.8) else "exist", group.head, group.node, text)


def none(q: Asker) -> Asked:
    """ "Are there no cubes?", "Are none of the cubes red?", "Is the cube not red?", "Is a cube not red?" """
    claim, way = _claim(q), q.rng.random()
    if way < 0.5:
        kind = q.description(q.world.everything, claim, (0, 1, 1))
        both = {name: value for name in ATTRIBUTES if (value := (kind | claim).get(name))}
        found = q.apply("exist", None, q.filtered(q.world.scene, both))
        frame = (
            "are {none of the|no} $x $p" if way < 0.2 else "{are there no $xs|is there no $one} $seldom_here"
        )
        text = q.say(
            frame, x=q.noun(kind, True), p=q.predicate(claim, True), xs=q.noun(both, True), one=q.noun(both)
        )
        return q.apply("not", None, found), text
    pool, name, clause = pointing.negated(q)
    if way < 0.75:
        subject = q.chain(0, {name})
        program = q.apply("not", None, q.apply("are", (pool.argument,), subject.node))
        return program, f"is {q.the(subject)} {clause}"
    group = q.some(pool, omit={name}, plural=False, lengths=(0, 1, 1, 2))
    return q.apply("exist", None, group.node), q.say(
        "is there {a|a|any} $x $that is $c", x=group.head, c=clause
    )


def not_related(q: Asker) -> Asked:
    """ "How many cubes are not behind the sphere?" Its subject is never the anchor itself."""
    anchor = q.chain(0)
    beyond, clause = q.beyond(anchor)
    group = q.some(q.apply("exclude", None, q.world.scene, beyond), lengths=(1, 1, 1, 2))
    if group.node.result & anchor.node.result:
        raise Unsuitable
    return _those_that(q, q.rng.choice(("count", "exist")), group.head, group.node, f"not {clause}")


def which_one(q: Asker) -> Asked:
    """ "What color cube is shiny?", "Which cube is the largest?" A person names a cube by its colour."""
    if q.chance(0.6):
        claim = q.description(q.world.everything, {"color", "shape"}, (1, 1, 2))
        group = q.some(omit={"color", *claim}, plural=False, lengths=(0, 1, 1, 1))
        node, text = q.apply("unique", None, q.filtered(group.node, claim)), q.predicate(claim)
    else:
        order = q.rng.choice(("largest", "smallest"))
        group = q.several({"color", "size"}, plural=False)
        node, text = q.apply("extreme", (order, 0), group.node), q.say(pointing.EXTREMES[order][1])
    shaped = any(n.argument in ATTRIBUTES["shape"] for n in group.node.walk())
    name = "color" if shaped or q.chance(0.4) else "shape"
    frame = "{$what $name $x|which $x}" if shaped or name == "shape" else "$what $name $x"
    return q.apply("query", name, node), q.say(frame + " is $p", name=name, x=group.head, p=text)


def is_the_one(q: Asker) -> Asked:
    """ "Is the red cube the largest object?" """
    subject = q.chain(0)
    ranked = q.rng.choice((pointing.sized, pointing.outermost, pointing.outermost))(q, {"color"})
    program = q.apply("exist", None, q.apply("intersect", None, subject.node, ranked.node))
    return program, f"is {q.the(subject)} {q.the(ranked)}"


def like_any(q: Asker) -> Asked:
    """ "Is the sphere the same color as one of the cubes?" """
    name = q.attribute({"shape"})
    subject = anyhow(q, {name}, 0.8)
    group = q.some(q.apply("same", name, subject.node), omit={name}, lengths=(0, 1, 1, 1, 2))
    frame = "{is $it $same $name as|does $it {have $same $name as|share {a|its} $name with}} {one of the|any of the|any of the other|any other} $x"
    return q.apply("exist", None, group.node), q.say(frame, it=q.the(subject), name=name, x=group.head)


def matching(q: Asker) -> Asked:
    """ "How many cubes are the same color?", "What shape are the two objects of the same color?" """
    name = q.rng.choice(("color", "color", "color", "shape", "material", "size"))
    group = q.several({name})
    node = q.apply("twinned", name, group.node)
    if node.result:
        q.world.value(name, node.result)  # with two pairs, people would not agree on the answer
    slots = {"x": group.head, "name": name}
    if q.chance(0.5):
        frame = "how many $of_the $x {are|are|are of|have|share} $same $name"
        return q.apply("count", None, node), q.say(frame, **slots)
    asked = q.attribute({name})
    frame = "{$what $asked are|what is the $asked of} the { |two} $x {$that {are|have|share}|of|with} the same $name"
    return q.apply("query", asked, node), q.say(frame, asked=asked, **slots)


def in_common(q: Asker) -> Asked:
    name = q.attribute()
    a, b = q.chain(0, {name}), q.chain(0, {name})
    if a.node.result == b.node.result:
        raise Unsuitable
    frame = "$what $name {is shared by $a and $b|do $a and $b {share|have in common}|are { |both} $a and $b}"
    program = q.apply("query", name, q.apply("union", None, a.node, b.node))
    return program, q.say(frame, name=name, a=q.the(a), b=q.the(b))


def turned_round(q: Asker) -> Asked:
    """ "The cube is behind what color object?" """
    anchor, name = q.chain(0), q.rng.choice(("color", "color", "shape"))
    said, meant = q.rng.choice((("left", "right"), ("front", "behind")))[:: q.rng.choice((1, -1))]
    node = q.apply("toward", meant, q.apply("relate", meant, anchor.node), anchor.node)
    frame = f"{{$it is ${said} what $name $thing|what $name $thing is $it ${said}}}"
    return q.apply("query", name, node), q.say(frame, it=q.the(anchor), name=name)


def obscured(q: Asker) -> Asked:
    group = q.some(q.apply("having", "hidden", q.world.scene), lengths=(0, 0, 0, 1))
    text = q.say(
        "{partially|partly| } {hidden|obscured|blocked} { | |from view|{by|behind} {another $thing|other $things}}"
    )
    return _those_that(q, q.rng.choice(("count", "exist")), group.head, group.node, text)


def how_many_more(q: Asker) -> Asked:
    """ "How many more cubes are there than spheres?" """
    name = q.rng.choice(("shape", "shape", "color", "material", "size"))
    kinds = [{name: value} for value in q.rng.sample(ATTRIBUTES[name], 2)]
    program = q.apply("minus", None, *(q.apply("count", None, q.filtered(q.world.scene, k)) for k in kinds))
    if program.result < 1:
        raise Unsuitable
    frame = "how many more $a { |are there|are there} than { | | |there are} $b"
    return program, q.say(frame, a=q.noun(kinds[0], True), b=q.noun(kinds[1], True))


def two_of_a_size(q: Asker) -> Asked:
    """ "Are the two smallest spheres the same color?" It is asked where just two have that size."""
    name, size = q.attribute({"size"}), q.rng.choice(ATTRIBUTES["size"])
    group = q.several({name, "size"})
    pair = q.apply("filter", size, group.node)
    if pair.result.bit_count() != 2:
        raise Unsuitable
    superlative, _ = pointing.EXTREMES["largest" if size == "large" else "smallest"]
    both = q.say(f"the two {superlative} {group.head}")
    if q.chance(0.3):
        frame = "{$what $name are $x|what is the $name of $x}"
        return q.apply("query", name, pair), q.say(frame, name=name, x=both)
    made = "|are $x $made $same $name" * (name == "material")
    frame = "{are $x $same $name|do $x have $same $name" + made + "}"
    return q.apply("uniform", (name,), pair), q.say(frame, name=q.say(f"${name}"), x=both)


def diagonal(q: Asker) -> Asked:
    """ "What is behind and to the left of the cube?" """
    anchor = q.chain(0)
    depth, side = q.rng.choice(("front", "behind")), q.rng.choice(("left", "right"))
    pool = q.apply("intersect", None, *(q.apply("relate", way, anchor.node) for way in (depth, side)))
    ahead = "in front { |of}" if depth == "front" else "behind"
    frame = f"{{{ahead} and to the {side} of|to the {side} {{ |of}} and ${depth}}} $x"
    goal = q.rng.choice(("count", "exist", q.attribute(), q.attribute()))
    return q.summarise(goal, pool, q.say(frame, x=q.the(anchor)))


def like_how_many(q: Asker) -> Asked:
    """ "The red cube is the same shape as how many other objects?" """
    name = q.attribute()
    subject = anyhow(q, {name}, 0.8)
    group = q.some(q.apply("same", name, subject.node), omit={name}, lengths=(0, 0, 0, 1))
    frame = "$it {is|is|has} $same $name as how many {other|other| } $x"
    return q.apply("count", None, group.node), q.say(frame, it=q.the(subject), name=name, x=group.head)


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
    Family("not: exist", "negation", partial(negation, "exist"), 2),
    Family("not: query", "negation", partial(ask_about, pointing.excepted), 3.5),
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
    Family("second from the left", "superlative", partial(ask_about, pointing.ordinal), 10),
    Family("beyond a superlative", "superlative", from_pointed, 1.5),
    Family("like a superlative", "superlative", like_pointed, 2),
    Family("is it larger", "superlative", partial(verify_relation, ("larger", "smaller")), 0.8),
    Family("larger ones", "superlative", partial(related, ("larger", "smaller")), 0.8),
    Family("closest to", "proximity", partial(ask_about, pointing.nearest), 2.5),
    Family("farthest from", "proximity", partial(ask_about, pointing.remotest), 0.8),
    Family("directly behind", "proximity", partial(ask_about, pointing.directly), 4),
    Family("next to", "proximity", partial(related, ("near",)), 0.8),
    Family("between: query", "proximity", partial(ask_about, pointing.between), 2.5),
    Family("between: count, exist", "proximity", among, 0.8),
    Family("hidden by", "proximity", partial(ask_about, pointing.hidden), 2.5),
    Family("only cubes", "quantifier", nothing_but, 2),
    Family("on the left", "proximity", in_half, 3.5),
    Family("how big is the smallest", "superlative", how_big, 1.2),
    Family("a cube or a sphere", "everyday", partial(two_kinds, "or"), 2.5),
    Family("a cube and a sphere", "everyday", partial(two_kinds, "and"), 2),
    Family("red or blue cubes", "everyday", either_color, 1.5),
    Family("non-blue", "negation", prefixed, 3),
    Family("neither", "negation", neither, 3),
    Family("no, none, is not", "negation", none, 3),
    Family("not behind", "negation", not_related, 4),
    Family("which cube", "everyday", which_one, 1.5),
    Family("is it the largest", "superlative", is_the_one, 1.2),
    Family("like any of them", "quantifier", like_any),
    Family("those that match", "quantifier", matching, 1.5),
    Family("what two share", "quantifier", in_common, 0.6),
    Family("behind what", "proximity", turned_round, 1),
    Family("hidden ones", "proximity", obscured, 1.5),
    Family("how many more", "quantifier", how_many_more, 2.5),
    Family("the two smallest", "superlative", two_of_a_size, 1.2),
    Family("behind and left of", "proximity", diagonal, 2),
    Family("like how many", "quantifier", like_how_many, 0.8),
]
