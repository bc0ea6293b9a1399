from pathlib import Path

import pytest

from drm_core.io.languages import (
    find_languages_in_name,
    infer_file_language,
    match_language,
    parse_language_tag,
    remove_region,
)


@pytest.mark.parametrize(
    ("text", "tag", "without_region"),
    [
        ("TUR", "tr", "tr"),
        ("pes", "fa", "fa"),
        ("pt_br", "pt-BR", "pt"),
        ("en_XX", "en", "en"),
        ("eng_Latn", "en", "en"),
        ("zh-hans", "zh-Hans", "zh"),
        ("zh_TW", "zh-TW", "zh-Hant"),
        ("sr-latn", "sr-Latn", "sr-Latn"),
        ("nob", "nb", "nb"),
        ("xx", "xx", "xx"),
    ],
)
def test_tags_keep_their_script_and_region(text, tag, without_region):
    assert (parse_language_tag(text), remove_region(tag)) == (tag, without_region)


@pytest.mark.parametrize("text", ["", "turkish", "e", "12", "en tr", "und"])
def test_an_invalid_tag_is_refused(text):
    with pytest.raises(ValueError, match="a language code"):
        parse_language_tag(text)


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("corpus.en", "en"),
        ("corpus.TR.gz", "tr"),
        ("train_tr.txt", "tr"),
        ("my_tr.txt", "tr"),
        ("ntrex.fas.txt", "fa"),
        ("train.tok.lc.de", "de"),
        ("TEP.en-fa.fa", "fa"),
        ("c.pt_BR", "pt-BR"),
        ("Subtitles.en-zh_cn.zh_cn", "zh-CN"),
        ("news.en-US.txt", "en-US"),
        ("devtest.ckb_Arab", "ckb-Arab"),
        ("corpus.en-de", None),
        ("corpus.src", None),
        ("a.txt", None),
        ("TEP.en-fa.ids", None),
    ],
)
def test_the_language_at_the_end_of_a_file_name(name, tag):
    assert infer_file_language(Path(name)) == tag


@pytest.mark.parametrize(
    ("name", "tags"),
    [
        ("corpus.en-de", "en de"),
        ("EN_TR.tsv", "en tr"),
        ("my.tr-en.txt", "tr en"),
        ("test.eng-deu.txt", "en de"),
        ("cs_CZ-en_XX.tsv", "cs-CZ en"),
        ("en-US_de-DE.tsv", "en-US de-DE"),
        ("en-pt_br.tsv", "en pt-BR"),
        ("eng_Latn-zho_Hant.tsv", "en zh-Hant"),
        ("news.es-ar.tsv", "es ar"),
        ("corpus.pt_BR.tsv", ""),
        ("en-to-de.tsv", "en de"),
        ("my_en_de.tsv", ""),
    ],
)
def test_the_language_pair_in_a_file_name(name, tags):
    assert find_languages_in_name(name) == tags.split()


@pytest.mark.parametrize(
    ("requested", "available", "expected"),
    [
        ("pt", "en pt pt-BR", "pt"),
        ("pt", "pt-PT pt-BR", "pt-PT pt-BR"),
        ("pt-BR", "pt pt-PT", "pt"),
        ("zh-Hant", "zh-CN zh-TW", "zh-TW"),
    ],
)
def test_an_exact_tag_is_preferred_to_a_compatible_one(requested, available, expected):
    assert match_language(requested, available.split()) == expected.split()
