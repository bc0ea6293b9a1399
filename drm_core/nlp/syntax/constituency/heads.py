"""Labelled dependencies from phrase structure, by head rules for English and French.

English follows Stanford's basic dependencies in the Penn Treebank's labels, and French the
scheme of Candito et al. (2010) in those of Sequoia and the French Treebank.
"""

import re
from functools import cache
from typing import Any, NamedTuple

from drm_core.nlp.syntax.constituency.brackets import ROOT, fold_tree


class HeadRules(NamedTuple):
    """Labels are matched by regular expressions. The first rule that applies decides."""

    heads: dict[str, str]  # for a phrase, searches in turn: >LABEL leftmost, <LABEL rightmost
    relations: str  # on each line: phrase, dependent, its side of the head (< or >), relation
    punctuation: str


_PENN_PUNCTUATION = r"[,.:]|``|''|-[LR]RB-|HYPH|NFP"
_CLAUSE = "S|SINV|SQ|SBARQ"
_FRENCH_VERB = "V|VS|VIMP|VINF|VPP|VPR"
_FRENCH_CLAUSE = "SENT|Sint|Srel|Ssub|VPinf|VPpart"
HEAD_RULES = {
    "en": HeadRules(
        {
            "NP|NML|NX|NAC|WHNP": r"<NN.*|NX|PRP|EX|WP >NP|NML|WHNP <\$|ADJP <CD|QP <JJ.*|W?DT <.*",
            "VP": ">VP >VB.*|MD >ADJP|NP",
            _CLAUSE: ">VP >S|SQ|SINV >VB.*|MD <ADJP|NP",
            "SBAR": f">{_CLAUSE} >SBAR|FRAG",
            "PP|WHPP": "<IN|TO >VBG|VBN|RP >PP",
            "ADJP|WHADJP": "<JJ.* >ADJP <VBN|VBG <NN.*|QP",
            "ADVP|WHADVP": "<W?RB.* >ADVP <JJ.*|IN",
            "QP": r">\$ <CD",
        },
        rf"""
        .*                  CC|CONJP            .   cc
        VP|{_CLAUSE}        VB.*|MD|TO          <   aux
        {_CLAUSE}           NP                  <   nsubj
        SINV                NP                  >   nsubj
        SBAR                IN|DT               <   mark
        SBAR|SBARQ          WHNP|WHPP           <   rel
        PP|WHPP             W?H?NP              >   pobj
        PP                  S|SBAR|PP           >   pcomp
        VP                  NP                  >   dobj
        VP                  ADJP                >   acomp
        VP                  S                   >   xcomp
        VP|ADJP             SBAR                >   ccomp
        {_CLAUSE}           S|SBAR              .   advcl
        NP                  SBAR                >   rcmod
        NP                  VP|S                >   vmod
        NP                  NP                  >   appos
        .*                  NP|PRP\$|WP\$       <   poss
        .*                  POS                 .   possessive
        .*                  W?P?DT              .   det
        .*                  NN.*|NML|NAC        <   nn
        .*                  JJ.*|ADJP|VB[GN]    .   amod
        .*                  CD|QP               .   num
        .*                  PP                  .   prep
        .*                  PRT|RP              .   prt
        .*                  W?RB.*|W?H?ADVP     .   advmod
        """,
        _PENN_PUNCTUATION,
    ),
    "fr": HeadRules(
        {
            "SENT|Sint|Srel": ">VN >Sint|VPinf|VPpart >NP >AP >Ssub|PP",
            "Ssub": ">CS >VN|Sint",
            "VPinf|VPpart": rf">P|P\+D >VN >{_FRENCH_VERB}",
            "VN": f"<{_FRENCH_VERB}",
            "NP": ">NC|NPP|N|PRO.* >NP >ET|ADJ|AP",
            "PP": r">P|P\+D|P\+PRO >PP|NP",
            "AP": "<ADJ.*|A >VPP|AP",
            "AdP": "<ADV.*",
            "COORD": ">CC >PONCT",
        },
        rf"""
        COORD               .*                              .   dep_coord
        .*                  COORD                           .   coord
        VN                  CLS                             .   suj
        VN                  CLO                             .   obj
        VN                  CLR                             .   aff
        VN                  {_FRENCH_VERB}                  <   aux
        {_FRENCH_CLAUSE}    NP                              <   suj
        {_FRENCH_CLAUSE}|PP NP|VPinf|Ssub|Sint|VN           >   obj
        {_FRENCH_CLAUSE}    AP                              >   ats
        .*                  DET.*                           .   det
        .*                  Srel                            .   mod_rel
        NP|AP               PP|VPinf                        .   dep
        .*                  .*                              .   mod
        """,
        "PONCT",
    ),
}
HEAD_RULES["xx"] = HEAD_RULES["en"]  # the demo's invented language has English labels


class Head(NamedTuple):
    """A phrase, represented by its head word."""

    label: str
    position: int
    word: str
    dependents: list[tuple[str, Head]]  # with their relations, in the sentence's order


@cache
def _find_head_child(language: str, phrase: str, labels: tuple[str, ...]) -> tuple[int, list[str]]:
    """Return the index of the head child, and each child's relation to it."""
    rules, indices = HEAD_RULES[language], range(len(labels))
    # The first conjunct heads a coordination, so the search ends at its conjunction.
    conjunction = next(
        (p for p in indices[1:-1] if re.fullmatch("CC|CONJP", labels[p])), len(labels)
    )
    rule = next((r for name, r in rules.heads.items() if re.fullmatch(name, phrase)), "")
    is_punctuation = [re.fullmatch(rules.punctuation, label) for label in labels]
    candidates = (
        index
        for search in [*rule.split(), f">(?!{rules.punctuation}).*", ">.*"]
        for index in indices[:conjunction][:: 1 if search[0] == ">" else -1]
        if re.fullmatch(search[1:], labels[index])
        and not (is_punctuation[index] and search == "<.*")
    )
    head, rows = next(candidates), [line.split() for line in rules.relations.strip().splitlines()]

    def find_relation(index: int) -> str:
        if is_punctuation[index]:
            return "punct"
        if conjunction < len(labels) and index > head and labels[index][:2] == labels[head][:2]:
            return "conj"
        context = phrase, labels[index], "<" if index < head else ">"
        return next(
            (row[3] for row in rows if all(map(re.fullmatch, row[:3], context, strict=False))),
            "dep",
        )

    return head, list(map(find_relation, indices))


def find_heads(tree: str, language: str) -> Head | None:
    """Return the head of the sentence, or None if it has no words."""
    word_count = 0

    def build_node(label: str, children: list[Any]) -> Head | None:
        nonlocal word_count
        if not children:
            return None
        if isinstance(children[0], str):
            word_count += 1
            return Head(label, word_count - 1, children[0], [])
        index, relations = _find_head_child(
            language, label, tuple(child.label for child in children)
        )
        head, labelled = children[index], list(zip(relations, children, strict=True))
        dependents = labelled[:index] + head.dependents + labelled[index + 1 :]
        return Head(label, head.position, head.word, dependents)

    return fold_tree(tree, build_node)


def convert_to_dependencies(tree: str, language: str) -> str:
    """Return the paper's footnote 8 form: head word, then relation, then dependent word."""
    return format_dependencies(find_heads(tree, language))


def format_dependencies(root: Head | None) -> str:
    """Serialise without recursion: a chain of dependents can be as long as the sentence."""
    pieces = [f"({ROOT}"]
    stack: list[Head | str] = [")", root] if root else [")"]
    while stack:
        node = stack.pop()
        if isinstance(node, str):
            pieces.append(node)
        elif node.dependents:
            pieces.append(f" ({node.word}")
            stack.append(")")
            for relation, dependent in reversed(node.dependents):
                stack += [")", dependent, f" ({relation}"]
        else:
            pieces.append(f" {node.word}")
    return "".join(pieces)
