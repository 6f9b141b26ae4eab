"""Programs that give generated questions their answers. They label data; they never answer a user.

A set of objects is a bit mask. A single object is a set of one.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple


class Unsuitable(Exception):
    """The question would have no clear answer in this scene."""


class Node(NamedTuple):
    op: str
    argument: Any
    inputs: tuple["Node", ...]
    result: Any

    def walk(self) -> Iterator["Node"]:
        """Every node of the program, inputs first."""
        for node in self.inputs:
            yield from node.walk()
        yield self


def members(mask: int) -> list[int]:
    return [i for i in range(mask.bit_length()) if mask >> i & 1]


class World:
    """A scene as programs see it.

    `relations[name](a, b)` says whether object a stands so to object b. `orders[name](a)` is
    lowest for the object that the name picks out, in units where 1 is a clear difference.
    """

    def __init__(
        self,
        attributes: Sequence[Mapping[str, str]],
        points: Sequence[tuple[float, float]],
        relations: Mapping[str, Callable[[int, int], bool]],
        orders: Mapping[str, Callable[[int], float]],
    ) -> None:
        self.attributes, self.points, self.relations, self.orders = attributes, points, relations, orders
        self.everything = (1 << len(attributes)) - 1
        self.masks: Counter[str] = Counter()
        for i, values in enumerate(attributes):
            for value in values.values():
                self.masks[value] |= 1 << i
        self._related: dict[tuple[str, int], int] = {}
        self.scene = Node("scene", None, (), self.everything)

    def apply(self, op: str, argument: Any, *inputs: Node) -> Node:
        return Node(op, argument, inputs, OPS[op](self, argument, *[node.result for node in inputs]))

    def where(self, test: Callable[[int], bool]) -> int:
        return sum(1 << i for i in range(len(self.attributes)) if test(i))

    def related(self, relation: str, anchor: int) -> int:
        if (relation, anchor) not in self._related:
            test, b = self.relations[relation], anchor.bit_length() - 1
            self._related[relation, anchor] = self.where(lambda a: a != b and test(a, b))
        return self._related[relation, anchor]

    def tally(self, attribute: str, mask: int) -> list[tuple[str, int]]:
        """The set's values, commonest first."""
        if not mask:
            raise Unsuitable
        return Counter(self.attributes[i][attribute] for i in members(mask)).most_common()

    def value(self, attribute: str, mask: int) -> str:
        """The value that the whole set shares."""
        value = self.attributes[mask.bit_length() - 1][attribute]
        if not mask or mask & ~self.masks[value]:
            raise Unsuitable
        return value

    def offset(self, i: int, anchor: int) -> tuple[float, float]:
        (x, y), (anchor_x, anchor_y) = self.points[i], self.points[anchor.bit_length() - 1]
        return x - anchor_x, y - anchor_y


def _unique(_: World, __: None, mask: int) -> int:
    if mask.bit_count() != 1:
        raise Unsuitable
    return mask


def _ranked(mask: int, score: Callable[[int], float], place: int = 0) -> int:
    """The object at `place` in order of score, if no rival is within 1 of it."""
    order = sorted((score(i), i) for i in members(mask))
    if len(order) <= place or sum(abs(s - order[place][0]) < 1 for s, _ in order) > 1:
        raise Unsuitable
    return 1 << order[place][1]


def _toward(world: World, relation: str, mask: int, anchor: int) -> int:
    """The object most directly in that direction: near, and little to either side."""
    wide, deep = (1, 2.5) if relation in ("left", "right") else (2.5, 1)

    def cost(i: int) -> float:
        dx, dy = world.offset(i, anchor)
        return wide * abs(dx) + deep * abs(dy)

    return _ranked(mask, cost)


def _between(world: World, _: None, a: int, b: int) -> int:
    """Objects that lie from left to right between two others, which must be well apart."""
    if abs(world.offset(a.bit_length() - 1, b)[0]) < 1.2:
        raise Unsuitable
    left, right = partial(world.related, "left"), partial(world.related, "right")
    return left(a) & right(b) | right(a) & left(b)


def _amid(world: World, _: None, mask: int, a: int, b: int) -> int:
    """The object that least lengthens the way from a to b."""
    return _ranked(mask, lambda i: 2 * sum(math.hypot(*world.offset(i, end)) for end in (a, b)))


def _outstanding(tally: list[tuple[str, int]]) -> str:
    if len(tally) > 1 and tally[0][1] == tally[1][1]:
        raise Unsuitable
    return tally[0][0]


def _twinned(world: World, attribute: str, mask: int) -> int:
    return sum(mask & world.masks[value] for value, n in world.tally(attribute, mask) if n > 1)


def _in_half(world: World, side: str, mask: int) -> int:
    """The objects in one half of the picture. None may stand on the line between the halves."""
    depths = {i: world.orders[side](i) for i in members(mask)}
    if any(abs(depth) < 0.6 for depth in depths.values()):
        raise Unsuitable
    return sum(1 << i for i, depth in depths.items() if depth < 0)


def _more(_: World, names: tuple[str, str], a: int, b: int) -> str:
    if a == b:
        raise Unsuitable
    return names[a < b]


OPS: dict[str, Callable[..., Any]] = {
    "scene": lambda w, _: w.everything,
    "filter": lambda w, value, s: s & w.masks[value],
    "without": lambda w, value, s: s & ~w.masks[value],
    "unique": _unique,
    "relate": lambda w, relation, o: w.related(relation, o),
    "same": lambda w, attribute, o: w.masks[w.value(attribute, o)] & ~o,
    "different": lambda w, attribute, o: w.everything & ~w.masks[w.value(attribute, o)],
    "intersect": lambda w, _, a, b: a & b,
    "union": lambda w, _, a, b: a | b,
    "exclude": lambda w, _, a, b: a & ~b,
    "between": _between,
    "having": lambda w, relation, s: (
        s & w.where(lambda i: any(w.related(relation, 1 << j) >> i & 1 for j in members(w.everything)))
    ),
    "twinned": _twinned,
    "half": _in_half,
    "extreme": lambda w, order, s: _ranked(s, w.orders[order[0]], order[1]),
    "main": lambda w, _, s: _ranked(s, w.orders["largest"]),
    "nearest": lambda w, _, s, o: _ranked(s & ~o, lambda i: 3 * math.hypot(*w.offset(i, o))),
    "farthest": lambda w, _, s, o: _ranked(s & ~o, lambda i: -2 * math.hypot(*w.offset(i, o))),
    "toward": _toward,
    "amid": _amid,
    "count": lambda w, _, s: s.bit_count(),
    "exist": lambda w, _, s: s != 0,
    "query": lambda w, attribute, s: w.value(attribute, s),
    "distinct": lambda w, attribute, s: len(w.tally(attribute, s)),
    "commonest": lambda w, attribute, s: _outstanding(w.tally(attribute, s)),
    "rarest": lambda w, attribute, s: _outstanding(w.tally(attribute, s)[::-1]),
    "uniform": lambda w, attributes, s: all(len(w.tally(a, s)) == 1 for a in attributes),
    "are": lambda w, values, s: all(not s & ~w.masks[value] for value in values),
    "mostly": lambda w, value, s: 2 * (s & w.masks[value]).bit_count() > s.bit_count(),
    "constant": lambda w, value: value,
    "equal": lambda w, _, a, b: a == b,
    "less_than": lambda w, _, a, b: a < b,
    "greater_than": lambda w, _, a, b: a > b,
    "more": _more,
    "minus": lambda w, _, a, b: a - b,
    "not": lambda w, _, a: not a,
    "and": lambda w, _, a, b: a and b,
    "or": lambda w, _, a, b: a or b,
}
PICKS = {"extreme", "main", "nearest", "farthest", "toward", "amid"}
"""Operations that choose one object of a set by its rank."""
_SUMMARIES = {
    "count",
    "exist",
    "query",
    "distinct",
    "commonest",
    "rarest",
    "uniform",
    "are",
    "mostly",
    "twinned",
    "extreme",
}


def attended_sets(program: Node) -> list[tuple[int, bool]]:
    """The sets that the program singles out or sums up, in order, and whether rank alone picks each."""
    found: dict[int, tuple[int, bool]] = {}

    def visit(node: Node, wanted: bool) -> None:
        for place, child in enumerate(node.inputs):
            visit(child, place == 0 and (node.op in _SUMMARIES or node.op == "union"))
        if wanted or node.op == "unique" or node.op in PICKS:
            found.setdefault(id(node), (node.result, node.op in PICKS))

    visit(program, False)
    return list(found.values())


def rerun(world: World, node: Node, replaced: Mapping[int, Node]) -> Node:
    """The program's result when the nodes with these `id`s are replaced."""
    if id(node) in replaced:
        return replaced[id(node)]
    return world.apply(node.op, node.argument, *(rerun(world, child, replaced) for child in node.inputs))


def droppable_hops(world: World, program: Node) -> list[bool]:
    """For each relation, first to last: whether the answer is the same with "anywhere" in its place."""

    def droppable(hop: Node) -> bool:
        try:
            return bool(rerun(world, program, {id(hop): world.scene}).result == program.result)
        except Unsuitable:  # several objects now fit a phrase
            return False

    return [droppable(node) for node in program.walk() if node.op == "relate"]


def run_official(world: World, program: Sequence[Mapping[str, Any]]) -> Node:
    """Execute a program in the layout of the official CLEVR files."""
    nodes: list[Node] = []
    for entry in program:
        op, argument = entry["function"], None
        if op not in OPS:
            op, _, argument = op.partition("_")
        argument = next(iter(entry["value_inputs"]), argument)
        nodes.append(world.apply(op, argument, *(nodes[i] for i in entry["inputs"])))
    return nodes[-1]
