"""Everyday names for the detector's classes, and noun phrases made of them."""

import re
from functools import cache
from typing import NamedTuple

from adaptviz.tasks.boxes.objects import CATEGORY, CLASSES, COLORS
from adaptviz.tasks.boxes.world import GROUP
from adaptviz.tasks.reasoner.grammar import Speaker
from adaptviz.tasks.reasoner.programs import Node, Unsuitable, members

KINDS_OF_PERSON = ["man", "woman", "boy", "girl", "kid", "child", "guy", "lady", "player", "baby"]
"""Understood as "person": the detector cannot tell them apart."""
_NAMES = {
    "person": "{person|person|person||man|man|man|woman|woman|" + "|".join(KINDS_OF_PERSON) + "}",
    "bicycle": "{bicycle|bike}",
    "motorcycle": "{motorcycle||motorbike|scooter}",
    "airplane": "{airplane|plane||jet|aircraft}",
    "car": "{car||car|taxi}",
    "truck": "{truck||truck|van}",
    "boat": "{boat||boat|ship}",
    "cat": "{cat||cat|kitten}",
    "dog": "{dog||dog|puppy}",
    "cow": "{cow||cow|bull|calf}",
    "sheep": "{sheep||sheep|lamb}",
    "horse": "{horse||horse|pony}",
    "bird": "{bird||bird|duck}",
    "couch": "{couch|sofa}",
    "dining table": "{table|table|dining table||desk}",
    "tv": "{tv|television||monitor|screen}",
    "laptop": "{laptop||computer}",
    "mouse": "{mouse||computer mouse}",
    "remote": "{remote|remote control||controller}",
    "cell phone": "{phone|cell phone||smartphone|mobile phone}",
    "refrigerator": "{refrigerator|fridge}",
    "oven": "{oven||stove}",
    "hair drier": "hair {drier|dryer}",
    "donut": "{donut||doughnut}",
    "sandwich": "{sandwich||sandwich|burger}",
    "sports ball": "{ball||ball|sports ball|{tennis|soccer} ball}",
    "baseball bat": "{bat|baseball bat}",
    "baseball glove": "{glove|baseball glove||mitt}",
    "tennis racket": "{racket|tennis racket}",
    "wine glass": "{wine glass||glass}",
    "cup": "{cup||mug}",
    "potted plant": "{plant|potted plant}",
    "handbag": "{handbag||purse}",
    "fire hydrant": "{fire hydrant|hydrant}",
    "furniture": "{piece of furniture|furniture||item of furniture|furniture}",
    "food": "{food||food|food item}",
    "device": "{device||electronic device}",
    "anything": "{object|thing||item}",
}
_PLURALS = {
    "person": "people",
    "man": "men",
    "woman": "women",
    "child": "children",
    "baby": "babies",
    "lady": "ladies",
    "puppy": "puppies",
    "pony": "ponies",
    "calf": "calves",
    "knife": "knives",
    "mouse": "mice",
}
_UNCOUNTED = ("sheep", "skis", "scissors", "broccoli", "furniture", "aircraft")
LEXICON = {
    "left": "{to the left of|left of||on the left of|on the left side of}",
    "right": "{to the right of|right of||on the right of|on the right side of}",
    "above": "{above||above|over|higher than}",
    "below": "{below||below|under|beneath|underneath|lower than}",
    "near": "{near|next to||beside|by|close to}",
    "on": "{on||on|on top of|in|inside|{sitting|lying|standing} on}",
    "riding": "{riding||riding|riding on}",
    "holding": "{holding||holding|carrying|holding onto|using}",
    "picture": "{picture|photo|image||scene|photograph}",
    "here": "{ | |in {the|this} $picture||in {the|this} $picture|here| }",
    "which": "{what|which}",
    "kind": "{kind of|type of| }",
    "polite": "{ || | | | | | | | | |please tell me|can you tell me}",
}


class Phrase(NamedTuple):
    node: Node
    text: str


class Asker(Speaker):
    lexicon = LEXICON

    def pick(self, mask: int) -> dict[str, str]:
        if not mask:
            raise Unsuitable
        return dict(self.world.attributes[self.rng.choice(members(mask))])

    def noun(self, value: str, plural: bool = False) -> str:
        name = value.partition(":")[2]
        noun = self.say(_NAMES.get(name, name))
        if not plural or noun in _UNCOUNTED:
            return noun
        if " of " in noun:
            return noun.replace(" of ", "s of ")
        first, _, last = noun.rpartition(" ")
        return f"{first} {_PLURALS.get(last, last + ('es' if last.endswith(('s', 'ch', 'sh')) else 's'))}"

    def adjective(self, value: str) -> str:
        word = value.partition(":")[2]
        return self.say(
            {"large": "{large|big}", "small": "{small||little|tiny}", "gray": "{gray||gray|silver}"}.get(
                word, word
            )
        )

    def kind(self, values: dict[str, str], general: float = 0.15) -> str:
        """The object's class or, with chance `general`, a word for its category."""
        wider = [
            v for v in (values["category"], values["group"]) if not v.endswith(("other", "none", "person"))
        ]
        return self.rng.choice(wider) if wider and self.chance(general) else values["class"]

    def imagined(self) -> dict[str, str]:
        name = "person" if self.chance(0.1) else self.rng.choice(CLASSES)
        values = {
            "class": name,
            "category": CATEGORY[name],
            "group": GROUP.get(name, "none"),
            "color": self.rng.choice(COLORS),
        }
        return {key: f"{key}:{value}" for key, value in values.items()}

    def some(
        self, pool: Node | None = None, *, plural: bool = False, real: float = 0.55, colored: float = 0.15
    ) -> Phrase:
        """Objects of a kind that is in the pool with chance `real`."""
        pool = pool or self.world.scene
        source = pool.result if pool.result and self.chance(0.75) else self.world.everything
        values = self.pick(source) if self.chance(real) else self.imagined()
        kind = self.kind(values)
        node, text = self.apply("filter", kind, pool), self.noun(kind, plural)
        if self.chance(colored):
            color = (values if self.chance(0.6) else self.imagined())["color"]
            return Phrase(self.apply("filter", color, node), f"{self.adjective(color)} {text}")
        return Phrase(node, text)

    def related(
        self,
        relations: tuple[str, ...] = (
            "left",
            "right",
            "above",
            "below",
            "near",
            "on",
            "on",
            "riding",
            "holding",
        ),
    ) -> Phrase:
        """The objects that stand in some relation to one other, and "left of the dog"."""
        relation, anchor = self.rng.choice(relations), self.one(simple=True)
        node = self.apply("relate", relation, anchor.node)
        if not node.result and (relation in ("riding", "holding") or self.chance(0.6)):
            raise Unsuitable
        return Phrase(node, self.say(f"${relation} $x", x=anchor.text))

    def one(self, omit: str = "", *, simple: bool = False) -> Phrase:
        """ "the dog". Of several dogs that is the largest, unless more is said."""
        related = None if simple or self.chance(0.8) else self.related()
        pool = related.node if related else self.world.scene
        values = self.pick(pool.result)
        kind = self.kind(values, 1 if omit == "class" else 0.1)
        if omit == "class" and kind.startswith("class"):
            node, text = pool, self.say(_NAMES["anything"])
        else:
            node, text = self.apply("filter", kind, pool), self.noun(kind, self.chance(0.1 * self.casual))
        many = node.result.bit_count() > 1
        for name, chance in (("color", 0.35 if many else 0.12), ("size", 0.1 if many else 0.04)):
            if name != omit and self.chance(chance):
                node, text = (
                    self.apply("filter", values[name], node),
                    f"{self.adjective(values[name])} {text}",
                )
        if related:
            return Phrase(self.main(node), self.say("the $x { |that is} $y", x=text, y=related.text))
        if node.result.bit_count() > 1 and omit not in ("side", "size") and self.chance(0.6):
            order = self.rng.choice(("left", "left", "right", "right", "largest", "smallest"))
            frame = {"largest": "{largest|biggest} $x", "smallest": "smallest $x"}.get(
                order, f"{{$x on the {order}|$x on the {order}|{order}most $x}}"
            )
            return Phrase(self.apply("extreme", (order, 0), node), self.say("the " + frame, x=text))
        return Phrase(self.main(node), self.say("{the||the|the|the|this|that} $x", x=text))

    def main(self, node: Node) -> Node:
        if node.result.bit_count() == 1:
            return self.apply("unique", None, node)
        return self.apply("main", None, node)


@cache
def class_named(word: str) -> str | None:
    """The class that an everyday name stands for: "man" is a person."""
    names = (name for name in CLASSES if word == name or word in re.split(r"[{|}]", _NAMES.get(name, name)))
    return next(names, None) if word.strip() else None
