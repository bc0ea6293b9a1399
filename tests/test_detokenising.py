"""The spacing of translations: default rules, learnt exceptions and copied spans."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drm_core.io.text import read_lines
from drm_core.nlp.corpus.copied_spans import copy_verbatim_spans
from drm_core.nlp.corpus.detokenising import Detokeniser, SpacingModel, train_spacing_model
from drm_core.nlp.corpus.recasing import CaseModel, Postprocessor
from drm_core.nlp.corpus.tokenising import normalise_text, tokenise_lines

NO_EXCEPTIONS = SpacingModel([], [])
SPANS = [
    "https://example.org/Reports/2031?lang=en&page=2",
    "clerk@example.org",
    "14:45",
    "2031/17/EC",
    "and/or",
    "annual_report.pdf",
    "👩\u200d🔬 👍🏽 🇳🇴",
    "❤\ufe0f",
    "a=b+c",
]


def tokenise_line(text, language="en"):
    return tokenise_lines([text], language, tokenized=False)[0]


def compute_round_trip(text, language, model=NO_EXCEPTIONS):
    return Detokeniser(model, language).join_tokens(tokenise_line(text, language).split())


def train_model(lines, language):
    shards = [tokenise_lines(lines, language, tokenized=False)]
    return train_spacing_model(shards, lines, np.arange(len(lines)), language)


def restore_text(tokens, raw_source):
    case_model = CaseModel("de", True, ["reports", "e-mail"], ["REPORTS", "E-Mail"])
    postprocessor = Postprocessor(case_model, NO_EXCEPTIONS, "en")
    return postprocessor.restore_text(tokens, tokenise_line(raw_source), raw_source)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "He doesn't say \"Tom's\" (yet), and the dogs' bowl costs $5."),
        ("en", 'It ended at 14:45," she said, and/or \'so\' they "think".'),
        ("en", "They call it 'the end'"),
        ("en", ""),
        ("tr", "Tom'un kedisi %5 nerede?"),
        ("fa", "او گفت: «می\u200cروم»، چرا؟"),
        ("fr", "Qu'est-ce que l'homme veut d'« important » ?"),
        ("ca", "L'home d'ahir té una col·lecció 'molt gran' de segells."),
        ("uk", "«Наша сім'я купує комп'ютер і стіл!»"),
        ("de", "Er sagte: »Nein danke«, und ging."),
        ("es", "¿Cuesta 5 € o 6 €?"),
        ("ko", "선생님은 공원에 갔습니다."),
    ],
)
def test_the_default_rules_undo_tokenising(language, text):
    assert compute_round_trip(text, language) == text


@given(
    st.lists(st.sampled_from([*"aB3.,?:%$()\"'«»-/@&中", "l'", "'s", "n't", "4.5"]), max_size=9),
    st.sampled_from(["en", "fr", "ca", "uk", "tr"]),
)
def test_detokenising_changes_only_spaces(tokens, language):
    text = Detokeniser(NO_EXCEPTIONS, language).join_tokens(tokens)
    assert text.replace(" ", "") == "".join(tokens)
    assert text == " ".join(text.split())


def test_a_corpus_overrides_the_default_rules():
    model = train_model([f"EU:n osuus on {n} %, sanoi: kyllä." for n in range(5)], "fi")
    text = "YK:n tuki oli 70 %, vastasi: ei."
    assert compute_round_trip(text, "fi") != text
    assert compute_round_trip(text, "fi", model) == text


def test_a_tokenised_corpus_teaches_no_spacing():
    assert train_model([f"Ja , es sind {n} ( oder so ) ." for n in range(9)], "de") == NO_EXCEPTIONS


@pytest.mark.parametrize("name", ["europarl-enfr/corpus.fr.gz", "tatoeba-entr/corpus.tr.gz"])
def test_real_text_is_unchanged(shared, name):
    lines, language = read_lines(shared / "data/parallel" / name)[:60_000:60], name[-5:-3]
    model = train_model(lines[:500], language)
    is_unchanged = [
        compute_round_trip(line, language, model).split() == normalise_text(line, language).split()
        for line in lines[500:]
    ]
    assert np.mean(is_unchanged) >= 0.98


@pytest.mark.parametrize("span", SPANS)
@pytest.mark.parametrize("template", ["See {}.", "See ({}), then go.", "{}? Yes."])
def test_a_copied_span_is_unchanged(span, template):
    source = template.format(span)
    assert restore_text(tokenise_line(source).lower(), source) == source


def test_translated_text_follows_the_target_language():
    assert restore_text("die e-mail , und / oder", "the e-mail, and/or") == "Die E-Mail, und/oder"
    assert restore_text("super 👍 🏽", "great👍🏽") == "Super 👍🏽"


def test_a_url_is_copied_though_the_decoder_translated_and_reordered_its_parts():
    raw_source = "see www.a.org/page now"
    source = tokenise_line(raw_source).split()
    tokens, links = ["jetzt", "seite", "/", "sehen", "www.a.org"], [[4, 0], [3, 1], [2, 2], [0, 3]]
    repaired = copy_verbatim_spans(tokens, [*links, [1, 4]], source, raw_source, "en")
    assert restore_text(" ".join(repaired), raw_source) == "Jetzt www.a.org/page sehen"


def test_a_time_is_rejoined_if_it_was_copied_and_kept_if_it_was_translated():
    source, links = ["at", "14", ":", "45"], [[1, 0], [0, 1], [2, 2], [3, 3]]
    for tokens, expected in [("14 à : 45", "14 : 45 à"), ("14 à h 45", "14 à h 45")]:
        repaired = copy_verbatim_spans(tokens.split(), links, source, "at 14:45", "en")
        assert repaired == expected.split()
