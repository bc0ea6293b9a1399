import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacremoses import MosesTokenizer

from drm_core.nlp.corpus.tokenising import lowercase_text, tokenise_lines
from drm_core.utils.vocabulary import END, Vocabulary, decode_tokens


def prepare_lines(lines, language, tokenized=False):
    return [lowercase_text(line, language) for line in tokenise_lines(lines, language, tokenized)]


def test_persian_letters_fold_and_the_non_joiner_stays():
    persian = "به یک کتابخانه می\u200cروم."
    arabic_keyboard = "\u200fبه يك كتابخانه مي\u200cروم\u200c."
    assert prepare_lines([persian, arabic_keyboard], "fa") == ["به یک کتابخانه می\u200cروم ."] * 2


@pytest.mark.parametrize(
    ("language", "line", "tokens"),
    [
        ("tr", "'KAPILARI İzmir’de'", "' kapıları izmir'de '"),
        ("tr-TR", "KAPILARI İzmir’de", "kapıları izmir'de"),
        ("en-GB", "Don't", "do n't"),
        ("en", "Mr. İnan can’t, it&apos;s 3,500.", "mr. inan ca n't , it 's 3,500 ."),
        ("en", "soft\u00adly\u200b ﬁne\u00a0day", "softly fine day"),
        ("ar", "مَرْحَبًا، كيـف؟", "مرحبا ، كيف ؟"),
        ("hi", "हिन्दी भाषा।", "हिन्दी भाषा ।"),
    ],
)
def test_tokens_by_language(language, line, tokens):
    assert prepare_lines([line], language) == [tokens]


@given(st.text(), st.sampled_from(["en", "tr", "fa", "fr"]))
def test_tokens_are_single_spaced_and_tokenized_text_keeps_its_count(line, language):
    user_tokens, moses_tokens = (
        prepare_lines([line], language, tokenized)[0] for tokenized in (True, False)
    )
    assert moses_tokens == " ".join(moses_tokens.split())
    assert user_tokens == " ".join(user_tokens.split())
    assert len(user_tokens.split()) == len(line.split())


def test_the_text_of_a_marker_is_an_ordinary_word():
    assert Vocabulary().encode_lines(["<unk> <s> </s>"]).values.min() > END


MOSES = {language: MosesTokenizer(language) for language in ("en", "fr", "de")}
FRAGMENTS = [*"  .,'-(?aAé5", "Mr", "No", "U.S", "s", "...", " 7", " b", " B"]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14), st.sampled_from(list(MOSES)))
def test_tokenising_by_span_equals_moses_on_the_whole_line(fragments, language):
    line = "".join(fragments)
    expected = MOSES[language].tokenize(line, escape=False)
    assert tokenise_lines([line], language, False)[0].split() == expected


@given(st.lists(st.lists(st.text("abç<", min_size=1)).map(" ".join)))
def test_decoding_inverts_encoding(lines):
    vocabulary = Vocabulary()
    assert decode_tokens(vocabulary.encode_lines(lines), vocabulary.words) == lines
