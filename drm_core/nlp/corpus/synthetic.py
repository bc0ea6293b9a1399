"""The demo corpus: simple English, with its trees, and an invented language that reorders it.

Whether an object, an adjective, an adverb or a prepositional phrase changes sides depends on the
meaning of the words, and now and then on chance. So a classifier has something to learn, synsets
help with rare words, and no system can be perfect.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from drm_core.nlp.corpus.reading import ParallelLines

PAIRS = 3000
_EXCEPTIONS = 0.04  # how often a word breaks its rule of order
_SECOND_TRANSLATIONS = 0.05

# Synonyms are joined by slashes, and the earlier meanings are the commoner ones.
_MEANINGS = {
    "NOUN": """child/kid/youngster dog/hound doctor/physician/medic house/home/dwelling road/route
        car/auto/motorcar teacher/instructor/tutor shop/store boat/vessel stone/rock gift/present
        forest/woodland pupil/student hill/mound letter/note/message thief/robber/burglar
        horse/steed picture/image/portrait river/stream sofa/couch/settee cook/chef bag/sack/pouch
        sailor/mariner/seaman garden/yard rabbit/hare/bunny judge/magistrate lamp/lantern
        soldier/warrior/trooper coat/jacket/cloak meadow/pasture author/writer cup/mug/beaker""",
    "VERB": """sees/spots/notices finds/discovers/locates takes/grabs/seizes likes/enjoys/fancies
        helps/aids/assists follows/trails/pursues buys/purchases hides/conceals moves/shifts
        draws/sketches guards/protects/defends leaves/abandons/deserts shows/displays/exhibits
        needs/requires pulls/drags/hauls fixes/mends/repairs chooses/picks/selects
        lifts/raises/hoists fears/dreads praises/commends/applauds""",
    "ADJ": """big/large/huge small/little/tiny quick/fast/speedy old/aged/ancient happy/glad
        quiet/silent/hushed clever/smart/bright sad/unhappy/gloomy rich/wealthy odd/strange/weird
        dirty/filthy/grimy brave/bold/daring thin/slim/slender cold/chilly tired/weary/sleepy
        angry/cross/furious""",
    "ADV": "often/frequently today rarely/seldom again slowly/gradually gladly/happily",
    "ADP": "in with near behind for under beside",
}


class Demo(NamedTuple):
    lines: ParallelLines
    trees: list[str]  # the lines of a CoNLL-U file


@dataclass(eq=False)
class Word:
    form: str
    tag: str
    meaning: int = 0
    relation: str = "root"
    moves: bool = False  # to the other side of its head, in the translation
    before: list[Word] = field(default_factory=list)
    after: list[Word] = field(default_factory=list)

    def order_dependents(self) -> tuple[list[Word], list[Word]]:
        """Its dependents before and after it, in the translation."""
        stay = [[word for word in side if not word.moves] for side in (self.before, self.after)]
        move = [[word for word in side[::-1] if word.moves] for side in (self.after, self.before)]
        return stay[0] + move[0], move[1] + stay[1]


def generate_demo(seed: int) -> Demo:
    grammar = SentenceGenerator(Random(seed))
    demo = Demo(ParallelLines([], []), [])
    for _ in range(PAIRS):
        root = grammar.create_sentence()
        words = dict(_walk_source_order(root, None))
        numbers = {None: 0} | {word: number for number, word in enumerate(words, 1)}
        demo.lines.source.append(" ".join(word.form for word in words))
        demo.lines.target.append(" ".join(grammar.translate_tree(root)))
        demo.trees.extend(
            f"{numbers[word]}\t{word.form}\t{word.form}\t{word.tag}\t_\t_\t{numbers[head]}\t"
            f"{word.relation}\t_\tSynset={word.tag}-{word.meaning}"
            for word, head in words.items()
        )
        demo.trees.append("")
    return demo


def _walk_source_order(word: Word, head: Word | None) -> Iterator[tuple[Word, Word | None]]:
    for dependent in word.before:
        yield from _walk_source_order(dependent, word)
    yield word, head
    for dependent in word.after:
        yield from _walk_source_order(dependent, word)


class SentenceGenerator:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.translations: dict[tuple[str, bool], str] = {}

    def draw_bool(self, probability: float) -> bool:
        return self.rng.random() < probability

    def draw_zipf(self, count: int, exponent: float) -> int:
        weights = [rank**-exponent for rank in range(1, count + 1)]
        return self.rng.choices(range(count), weights)[0]

    def create_word(self, tag: str, relation: str) -> Word:
        meanings = _MEANINGS[tag].split()
        meaning = self.draw_zipf(len(meanings), 0.8)
        synonyms = meanings[meaning].split("/")
        word = Word(synonyms[self.draw_zipf(len(synonyms), 2)], tag, meaning, relation)
        self.choose_side(word, word)
        return word

    def choose_side(self, word: Word, decider: Word) -> None:
        word.moves = (decider.meaning % 2 == 0) != self.draw_bool(_EXCEPTIONS)

    def create_noun_phrase(self, relation: str) -> Word:
        noun = self.create_word("NOUN", relation)
        noun.moves = False
        noun.before.append(Word("the" if self.draw_bool(0.7) else "one", "DET", relation="det"))
        while len(noun.before) < 3 and self.draw_bool(0.4):
            noun.before.append(self.create_word("ADJ", "amod"))
        if relation != "nmod" and self.draw_bool(0.15):
            noun.after.append(self.create_prepositional_phrase(Word("of", "ADP"), "nmod"))
        return noun

    def create_prepositional_phrase(self, preposition: Word, relation: str) -> Word:
        noun = self.create_noun_phrase(relation)
        preposition.relation, preposition.moves = "case", True
        noun.before.insert(0, preposition)
        self.choose_side(noun, preposition)
        return noun

    def create_sentence(self) -> Word:
        verb = self.create_word("VERB", "root")
        verb.before.append(self.create_noun_phrase("nsubj"))
        verb.after.append(self.create_noun_phrase("obj"))
        self.choose_side(verb.after[0], verb)
        if self.draw_bool(0.6):
            verb.after.append(
                self.create_prepositional_phrase(self.create_word("ADP", "case"), "obl")
            )
        if self.draw_bool(0.3):
            verb.after.append(self.create_word("ADV", "advmod"))
        verb.after.append(Word(".", "PUNCT", relation="punct"))
        return verb

    def translate_tree(self, word: Word) -> list[str]:
        tokens = (
            [] if word.form == "the" else [self.invent_translation(word)]
        )  # the language has no article
        before, after = (
            [token for other in side for token in self.translate_tree(other)]
            for side in word.order_dependents()
        )
        return before + tokens + after

    def invent_translation(self, word: Word) -> str:
        if word.tag == "PUNCT":
            return word.form
        key = word.form, self.draw_bool(_SECOND_TRANSLATIONS)
        while key not in self.translations:
            letters = ("kmnpstvlr", "aeiou") * 3
            invented = "".join(map(self.rng.choice, letters))
            if invented not in self.translations.values():
                self.translations[key] = invented
        return self.translations[key]
