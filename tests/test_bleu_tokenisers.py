"""Text in any script is scored with the tokeniser that sacrebleu would use."""

import sys

import pytest
import sacrebleu
from support import write_lines

from drm_core import InputError, ResultsTable
from drm_core.nlp.metrics.registry import METRICS
from drm_core.nlp.metrics.scoring import expand_statistics, score_text_outputs
from drm_core.nlp.metrics.tokenisers import select_tokenizer

TEXTS = {  # a reference and a translation
    "zh": ("老师今天早上在公园里散步，然后回家休息。", "老师昨天早上在公园散步，然后回家休息。"),
    "ja": (
        "先生は今朝公園を散歩してから家に帰りました。",
        "先生は昨日公園を散歩してから帰りました。",
    ),
    "ko": (
        "선생님은 오늘 아침 공원에서 산책을 했습니다.",
        "선생님이 오늘 공원에서 산책을 했습니다.",
    ),
    "th": ("คุณครูเดินเล่นในสวนสาธารณะเมื่อเช้านี้", "คุณครูเดินในสวนสาธารณะเมื่อวานนี้"),
    "de": (
        "Der Lehrer ging heute früh im Park spazieren.",
        "Der Lehrer ging heute im Park spazieren.",
    ),
}


def list_references(language):
    return [f"{number} {TEXTS[language][0]}" for number in range(20)]


@pytest.mark.parametrize("language", ["zh", "ja", "ko", "de"])
def test_scores_and_signatures_equal_sacrebleus(language):
    references, output = list_references(language), [TEXTS[language][1]] * 20
    tokenizer = select_tokenizer(None, language, references)
    shards = [score_text_outputs([output], [references], ["bleu", "ter"], "raw", tokenizer)]
    is_unspaced = language in ("zh", "ja")
    oracles = {
        "bleu": sacrebleu.BLEU(trg_lang=language),
        "ter": sacrebleu.TER(normalized=is_unspaced, asian_support=is_unspaced),
    }
    for name, oracle in oracles.items():
        score = METRICS[name].score(expand_statistics(shards, name).sum(axis=(0, 1, 2)))
        assert score == pytest.approx(oracle.corpus_score(output, [references]).score)
        assert 5 < score < 95
        signature = METRICS[name].format_signature([references], "raw", tokenizer)
        assert signature == str(oracle.get_signature())


@pytest.mark.parametrize(("form", "tokenizer"), [("raw", "char"), ("uniform", "zh")])
def test_ter_counts_bleus_tokens_and_names_their_tokeniser(form, tokenizer):
    reference, translation = TEXTS["zh"]
    expected = sacrebleu.sentence_ter(" ".join(translation), [" ".join(reference)]).score
    (score,) = METRICS["ter"].score_sentences([translation], [[reference]], form, tokenizer)
    assert score == pytest.approx(expected)
    assert f"|tok:{tokenizer}|" in METRICS["ter"].format_signature([[reference]], form, tokenizer)


@pytest.mark.parametrize(("text", "language"), [("zh", None), ("ja", "en"), ("th", "th")])
def test_unspaced_text_without_a_tokeniser_is_refused(text, language):
    with pytest.raises(InputError, match=r"no spaces between words.*`bleu_tokenizer` to char"):
        select_tokenizer(None, language, list_references(text))
    assert select_tokenizer("char", language, list_references(text)) == "char"


def test_a_missing_mecab_is_named(monkeypatch):
    assert select_tokenizer(None, "ja", []) == "ja-mecab"
    monkeypatch.setattr(sys.modules["sacrebleu.tokenizers.tokenizer_ja_mecab"], "MeCab", None)
    with pytest.raises(InputError, match=r"pip install 'sacrebleu\[ja\]'"):
        select_tokenizer(None, "ja", [])


def test_analyse_takes_the_language_from_the_file_name_or_the_options(tmp_path):
    references = list_references("zh")
    outputs = [[line.replace(word, "某") for line in references] for word in "老园休"]
    rows = [f"s{n},{n},{write_lines(tmp_path / f'{n}.txt', o)}" for n, o in enumerate(outputs)]
    table = write_lines(tmp_path / "runs.csv", ["system,loss,output", *rows])

    def load_translations(name, **options):
        reference = write_lines(tmp_path / name, references)
        return ResultsTable(
            table, intrinsic="loss", extrinsic="output", reference=reference, **options
        ).reader.translations

    expected = [sacrebleu.corpus_bleu(o, [references], tokenize="zh").score for o in outputs]
    for name, options in [
        ("reference.zh", {}),
        ("reference.txt", {"language": "zh_TW"}),
        ("reference.ja", {"bleu_tokenizer": "zh"}),
    ]:
        translations = load_translations(name, **options)
        assert translations.compute_scores("bleu", 1).runs[:, 0] == pytest.approx(expected)
        assert "|tok:zh|" in translations.signatures["signature"][0]
    for options, message in [
        ({}, "Set --language"),
        ({"tokenized": True}, "Omit --tokenized"),
        ({"language": "12"}, "--language is '12'"),
        ({"bleu_tokenizer": "jieba"}, "--bleu-tokenizer is one of 13a"),
    ]:
        with pytest.raises(InputError, match=message):
            load_translations("reference.txt", **options)
