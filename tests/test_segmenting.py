"""Raw Chinese, Japanese and Thai are split into words, and joined again."""

import numpy as np
import pytest

from drm_core import InputError, Study
from drm_core.io.languages import parse_language_tag
from drm_core.nlp.corpus import segmenting
from drm_core.nlp.corpus.detokenising import Detokeniser, train_spacing_model
from drm_core.nlp.corpus.segmenting import needs_segmentation, segment_lines
from drm_core.nlp.corpus.tokenising import tokenise_lines
from drm_core.nlp.syntax.dependency.parser_models import locate_spacy_model
from drm_core.nlp.syntax.dependency.stanza_parser import get_model_language
from drm_core.utils.vocabulary import decode_tokens

SENTENCES = {
    "zh": "我们 的 邻居 今天 用 e-mail 买 了 {} 个 苹果 。",
    "ja": "隣人 は 今日 e-mail で コンピューター を {} 台 買い まし た 。",
    "th": "เพื่อนบ้าน ของ เรา ซื้อ เรือ วันนี้ {}",
}


def create_lines(language):
    segmented = [SENTENCES[language].format(number) for number in range(20)]
    return segmented, [line.replace(" ", "") for line in segmented]


@pytest.mark.parametrize("language", SENTENCES)
def test_raw_text_is_segmented_and_restored(language):
    segmented, raw = create_lines(language)
    assert needs_segmentation(raw, language) and not needs_segmentation(segmented, language)
    tokenised = tokenise_lines(segment_lines(raw, language), language, False)
    assert tokenised == segmented
    model = train_spacing_model([tokenised], raw, np.arange(15), language)
    detokeniser = Detokeniser(model, language)
    assert [detokeniser.join_tokens(line.split()) for line in tokenised[15:]] == raw[15:]


def test_a_study_segments_either_side(tmp_path):
    for language in ("zh", "ja"):
        (tmp_path / f"a.{language}").write_text("\n".join(create_lines(language)[1]))
    files = {"source": tmp_path / "a.ja", "target": tmp_path / "a.zh"}
    corpus = Study.load(**files, cache_dir=tmp_path, jobs=1).corpus
    for side, language in ((corpus.train.source, "ja"), (corpus.train.target, "zh")):
        assert set(decode_tokens(side, corpus.words)) < set(create_lines(language)[0])


def test_a_missing_segmenter_is_named(monkeypatch):
    monkeypatch.setitem(segmenting.SEGMENTER_LIBRARIES, "zh", ["no-such-segmenter"])
    with pytest.raises(InputError, match=r"Chinese text .* pip install no-such-segmenter"):
        segmenting.get_segmenter_versions("zh-Hant")


@pytest.mark.parametrize("code", ["kmr", "bxr", "kpv", "nb", "de"])
def test_stanzas_own_codes_reach_its_models(code):
    assert get_model_language(parse_language_tag(code)) == code


def test_a_language_without_a_spacy_model_is_refused_with_the_alternatives():
    with pytest.raises(InputError, match=r"'tr', only for ca, da, de, .* stanza"):
        locate_spacy_model(None, "tr")
