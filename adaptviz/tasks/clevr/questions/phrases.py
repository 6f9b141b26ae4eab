"""Noun phrases and question frames. Each is built together with its piece of the program."""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

from adaptviz.tasks.clevr.questions.lexicon import LEXICON
from adaptviz.tasks.clevr.questions.world import DIRECTIONS
from adaptviz.tasks.clevr.scenes import ATTRIBUTES
from adaptviz.tasks.reasoner.grammar import Asked, Speaker
from adaptviz.tasks.reasoner.programs import Node, Unsuitable, members

Description = dict[str, str]  # attribute → value, in the order in which they are spoken
_SUBSETS = [names for n in range(5) for names in combinations(ATTRIBUTES, n)]
Omit = Collection[str]

_QUERY = {
    "size": "$what size is $it|how {big|large||big|large|small|tall} is $it|what is the size of $it",
    "color": "$what $color is $it|what is the $color of $it",
    "material": "$what $material is $it { | |$made}|what is the $material of $it|what is $it $made",
    "shape": "$what $shape is $it|what is the $shape of $it||$what $shape is $it|what is the $shape of $it|$what $shape is $it|what is the $shape of $it|what shape does $it have|what is the name of $it",
}


class Phrase(NamedTuple):
    node: Node
    head: str
    """"red cube", without an article"""
    clause: str = ""
    """"left of the sphere" """
    definite: bool = False
    """It is picked by its rank, so it seldom follows "there is a"."""


class Asker(Speaker):
    lexicon = LEXICON

    def noun(self, description: Description, plural: bool = False) -> str:
        words = [self.say(f"${value}") for name, value in description.items() if name != "shape"]
        if self.chance(0.3 * self.casual):
            self.rng.shuffle(words)
        noun = self.say(f"${description.get('shape', 'thing')}")
        if plural != self.chance(0.04 * self.casual):
            noun += "es" if noun.endswith("x") else "s"
        return " ".join([*words, noun])

    def predicate(self, description: Description, plural: bool = False) -> str:
        """What follows "is" or "are": "red", "made of rubber", "a small cube", "large and shiny"."""
        if list(description) == ["shape"] and self.chance(0.06 * self.casual):
            return self.say(f"in the shape of a ${description['shape']}")
        if "shape" in description and self.chance(0.75):
            return ("" if plural else "a ") + self.noun(description, plural)
        forms = {
            "size": "{$v|$v|$v|$v in size}",
            "color": "{$v|$v|$v|$v|$v in color}",
            "material": "{$v|$v|$v|$v|$made $stuff||$v|$v|$v|$made $stuff|$made $v material|$v material|$v in {appearance|finish}}",
            "shape": "$v",
        }
        words = [
            self.say(
                forms[name], v=self.say(f"${value}_like" if name == "shape" else f"${value}"), stuff=value
            )
            for name, value in description.items()
        ]
        self.rng.shuffle(words)
        if len(words) == 2 and self.chance(0.4 * self.casual):
            return self.say("{both $a and $b|$a and also $b}", a=words[0], b=words[1])
        return " and ".join(words)

    def qualified(self, description: Description) -> str:
        """A noun, now and then with one of its attributes after it: "the ball that is shiny"."""
        if not description or not self.chance(0.1 * self.casual):
            return self.noun(description)
        last = self.rng.choice(list(description))
        rest = {name: value for name, value in description.items() if name != last}
        claim = self.predicate({last: description[last]})
        return self.say("$x $that is $claim", x=self.noun(rest), claim=claim)

    def filtered(self, pool: Node, description: Description) -> Node:
        for value in description.values():
            pool = self.apply("filter", value, pool)
        return pool

    def pick(self, mask: int) -> int:
        if not mask:
            raise Unsuitable
        return self.rng.choice(members(mask))

    def attribute(self, omit: Omit = ()) -> str:
        return self.rng.choice([name for name in (*ATTRIBUTES, "color") if name not in omit])

    def description(
        self, pool: int, omit: Omit = (), lengths: tuple[int, ...] = (0, 1, 1, 1, 2, 2, 2, 3, 3, 4)
    ) -> Description:
        """Some attributes: mostly of an object in the pool, else of a near miss."""
        allowed = [name for name in ATTRIBUTES if name not in omit]
        names = self.rng.sample(allowed, min(self.rng.choice(lengths), len(allowed)))
        if "shape" in allowed and len(names) == 1 and self.chance(0.2):
            names = ["shape"]
        source = pool if pool and self.chance(0.7) else self.world.everything
        values = dict(self.world.attributes[self.pick(source)])
        if names and self.chance(0.2):
            values[names[0]] = self.rng.choice(ATTRIBUTES[names[0]])
        return {name: values[name] for name in allowed if name in names}

    def some(
        self,
        pool: Node | None = None,
        clause: str = "",
        omit: Omit = (),
        *,
        plural: bool = True,
        lengths: tuple[int, ...] | None = None,
    ) -> Phrase:
        """Any number of objects, none included."""
        pool = pool or self.world.scene
        usual = (0, 1, 1, 1, 2, 2, 2, 3, 3, 4) if clause else (1, 1, 1, 2, 2, 2, 3, 3, 4)
        description = self.description(pool.result, omit, lengths or usual)
        return Phrase(self.filtered(pool, description), self.noun(description, plural), clause)

    def several(self, omit: Omit = (), *, plural: bool = True) -> Phrase:
        """Two objects or more, briefly described."""
        group = self.some(omit=omit, plural=plural, lengths=(0, 1, 1, 1, 1, 2))
        if group.node.result.bit_count() < 2:
            raise Unsuitable
        return group

    def one(self, pool: Node | None = None, clause: str = "", omit: Omit = ()) -> Phrase:
        """Exactly one object of the pool. Mostly, its clause is needed to tell which."""
        world, pool = self.world, pool or self.world.scene
        needed = bool(clause) and self.chance(0.7)
        for _ in range(4):
            target = self.pick(pool.result)
            values, options = world.attributes[target], []
            for names in _SUBSETS:
                mask = world.everything
                for name in names:
                    mask &= 0 if name in omit else world.masks[values[name]]
                if mask & pool.result == 1 << target and not (needed and mask == 1 << target):
                    options.append(names)
            if options:
                # People say no more than they must; the official questions often do.
                brief = self.chance(0.2 + self.casual)
                names = min(self.rng.choices(options, k=3 if brief else 1), key=len)
                description = {name: values[name] for name in names}
                return Phrase(
                    self.apply("unique", None, self.filtered(pool, description)),
                    self.noun(description) if clause else self.qualified(description),
                    clause,
                )
        raise Unsuitable

    def spoken(self, phrase: Phrase, plural: bool = False) -> str:
        if not phrase.clause:
            return phrase.head
        link = "{ |$that are} $placed" if plural else "{ |$that is} $placed"
        return f"{phrase.head} {self.say(link)} {phrase.clause}"

    def the(self, phrase: Phrase) -> str:
        article = (
            "the"
            if phrase.definite or not self.chance(0.3 * self.casual)
            else self.say("{the only|the only|the only|a|a|the one|the {single|lone}| }")
        )
        return f"{article} {self.spoken(phrase)}"

    def beyond(self, anchor: Phrase, relation: str = "", name: str = "") -> tuple[Node, str]:
        """The objects in some direction from the anchor, and the clause that says so."""
        if not relation:
            filled = [d for d in DIRECTIONS if self.world.related(d, anchor.node.result)]
            relation = self.rng.choice(filled if filled and self.chance(0.9) else DIRECTIONS)
        return self.apply(
            "relate", relation, anchor.node
        ), f"{self.say(f'${relation}')} {name or self.the(anchor)}"

    def chain(self, hops: int, omit: Omit = ()) -> Phrase:
        """One object, reached through so many relations."""
        return self.one(*self.beyond(self.chain(hops - 1)), omit) if hops else self.one(omit=omit)

    def about(self, subject: Phrase) -> tuple[str, str]:
        """An opening and a way to name the subject: "there is a cube;" and "it", or just "the cube"."""
        placed = subject.clause.startswith(("in ", "on ", "at ", "next ", "between ", "behind "))
        if (placed or not subject.definite) and self.chance(0.25 - 0.25 * self.casual):
            return self.say("there is {a||a|one} $x;", x=self.spoken(subject)), "it"
        return "", self.the(subject)

    def query(self, subject: Phrase, attribute: str) -> Asked:
        opening, it = self.about(subject)
        other = "what is its $name" if opening else "$it {is|is|has} $what $name"
        if attribute == "material" and not opening:
            other = "$it is { |$made} $what $name"
        rest = subject.clause
        bare = bool(rest) and subject.head in ("thing", "object", "item", "shape")
        if not opening and self.chance((0.4 + 0.8 * bare) * self.casual) and attribute in ("shape", "color"):
            # "What is the red thing?" and "What color cube is behind it?"
            frames = {
                "shape": "{what is $it|what is $it|$what {object|item|shape} is $it}",
                "color": "$what {color|color|colored} is $it",
            }
            if bare:
                frames = {
                    "shape": "{what|$what {object|item|shape|shape|shape {object|item}}} is $rest",
                    "color": "$what color { |$head} is $rest",
                }
            elif rest:
                frames["color"] = "$what {color|colored} $head is $rest"
            text = self.say(frames[attribute], it=it, rest=rest, head=subject.head)
        else:
            frame = other if self.chance(0.35 if opening else 0.13) else "{" + _QUERY[attribute] + "}"
            text = self.say(frame, it=it, name=self.say(f"${attribute}"))
        return self.apply("query", attribute, subject.node), self.say(
            "$opening $text $seldom_here", opening=opening, text=text
        )

    def count(self, group: Phrase) -> Asked:
        if group.clause:
            frame = "{$how_many $of_the $head $seldom_here are $placed $clause||$how_many $of_the $head are $clause|$how_many $head are there $clause|$how_many $head {$that are|are there $that are} $clause|what is the $number of $head $that are $clause}"
        else:
            frame = "{$how_many $head $there||$how_many $head $there|$how_many $head $there|$how_many $head $there|what is the $number of $head $here|count the $head|how many $head}"
        return self.apply("count", None, group.node), self.say(frame, head=group.head, clause=group.clause)

    def exist(self, group: Phrase, plural: bool) -> Asked:
        if not plural:
            frame = "{is there a $x||is there a $x|is there any $x|{do|can} you {see|find} a $x|does the $picture {have|contain|show} a $x}"
        elif group.clause:
            frame = "{are there any $x||are there any $x|are there $x|are any $of_the $head $clause|do you see any $x}"
        else:
            frame = "{are there any $x|are any $x visible||are there any $x|are there $x {present| }|is there any $x|{do|can} you see any $x|are any $x {present|shown}}"
        text = self.say(
            frame + (" $seldom_here" if group.clause else " $here"),
            x=self.spoken(group, plural),
            head=group.head,
            clause=group.clause,
        )
        return self.apply("exist", None, group.node), text

    def summarise(self, goal: str, pool: Node | None = None, clause: str = "", omit: Omit = ()) -> Asked:
        """Count, look for, or ask an attribute of, what is in the pool."""
        if goal in ATTRIBUTES:
            return self.query(self.one(pool, clause, {goal, *omit}), goal)
        plural = goal == "count" or self.chance(0.55)
        brief = (0, 0, 1, 1, 1, 2) if goal == "count" and self.chance(0.4) else None
        group = self.some(pool, clause, omit, plural=plural, lengths=brief)
        return self.count(group) if goal == "count" else self.exist(group, plural)

    def alike(self, attribute: str, other: str) -> str:
        """What follows "is" to say that something shares the attribute with `other`."""
        lead = "{ |$made} $same" if attribute == "material" else "{ | | | |of} $same"
        return self.say(lead + " $name as $other", name=self.say(f"${attribute}"), other=other)
