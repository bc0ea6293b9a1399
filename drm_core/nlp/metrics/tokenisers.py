"""Select the sacrebleu tokeniser that splits cased, detokenised text into words."""

from typing import Literal, get_args

from drm_core.io.languages import get_base_language
from drm_core.nlp.corpus.unspaced_text import find_unspaced_text
from drm_core.nlp.metrics.sacrebleu_adapter import DEFAULT_TOKENIZER, create_bleu_preprocessor
from drm_core.utils.errors import InputError

# sacrebleu's SentencePiece tokenisers are excluded: they download a model while scoring.
BleuTokenizer = Literal["13a", "intl", "zh", "ja-mecab", "ko-mecab", "char", "none"]
_LANGUAGE_TOKENIZERS = {"zh": "zh", "yue": "zh", "wuu": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}


def select_tokenizer(
    requested: str | None,
    language: str | None,
    references: list[str],
    option_names: tuple[str, str] = ("`bleu_tokenizer`", "`target_lang`"),
) -> str:
    """Return `requested`, or else the tokeniser for `language`. Raise InputError if unusable.

    `option_names` has the user's names for `requested` and `language`, for error messages.
    """
    tokenizer_option, language_option = option_names
    if requested and requested not in (names := get_args(BleuTokenizer)):
        raise InputError(f"{tokenizer_option} is one of {', '.join(names)}, not {requested!r}.")
    tokenizer = requested or _LANGUAGE_TOKENIZERS.get(get_base_language(language or ""))
    if not tokenizer and (example := find_unspaced_text(references)):
        cause = f"sacrebleu has no tokeniser for '{language}'" if language else "no known language"
        raise InputError(
            f"The references have no spaces between words, as in {example!r}, and {cause}, so "
            f"whole clauses would be scored as words. Set {language_option} to zh or ja if the "
            f"text is Chinese or Japanese, or set {tokenizer_option} to char."
        )
    tokenizer = tokenizer or DEFAULT_TOKENIZER
    try:
        create_bleu_preprocessor("raw", tokenizer)
    except RuntimeError:
        raise InputError(
            f"sacrebleu's tokeniser {tokenizer} needs MeCab and its dictionary. Install them with "
            f"`pip install 'sacrebleu[{tokenizer[:2]}]'`, or set {tokenizer_option} to char."
        ) from None
    return tokenizer
