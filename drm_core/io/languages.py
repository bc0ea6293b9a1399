"""Language tags (BCP 47), in parameters, file names and table headings."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path

from babel import Locale
from babel.languages import get_official_languages
from langcodes import Language, standardize_tag

_ENGLISH = Locale("en")
_NAMES = _ENGLISH.languages
_FILE_SUFFIXES = re.compile(
    r"(?:[._](?:gz|bz2|xz|zip|txt|tok|lc|tc|true|clean|src))+$", re.IGNORECASE
)
_TAG = re.compile(r"[a-z]{2,3}(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?", re.IGNORECASE)


@cache
def parse_language_tag(text: str) -> str:
    """Return the canonical tag: `tr` for `TUR`, `pt-BR` for `pt_br`. Raise ValueError if none."""
    try:
        language = Language.get(standardize_tag(text.strip(), macro=True))
    except ValueError:
        language = Language.make()
    if not re.fullmatch("[a-z]{2,3}", language.language or ""):
        raise ValueError("expected a language code such as en, tr or pt-BR")
    region = None if language.territory == "XX" else language.territory  # as in mBART's en_XX
    return Language.make(language.language, script=language.script, territory=region).to_tag()


def get_base_language(tag: str) -> str:
    """Return the language code of a canonical tag, without script and region."""
    return tag.partition("-")[0]


def get_script(tag: str) -> str | None:
    """Return the tag's script, or else its language's usual one: `Latn` for `tr`."""
    return Language.get(tag).maximize().script


def remove_region(tag: str) -> str:
    """Return `pt` for `pt-BR`. A region that implies another script gives it: `zh-Hant`."""
    base, script = get_base_language(tag), get_script(tag)
    return base if script == get_script(base) else f"{base}-{script}"


def match_language(requested: str, available: Iterable[str]) -> list[str]:
    """Return `[requested]` if it is available, or else the tags that do not contradict it."""
    tags = list(available)
    return [requested] if requested in tags else [t for t in tags if _are_compatible(requested, t)]


@cache
def _are_compatible(first: str, second: str) -> bool:
    base = get_base_language(first)
    if base != get_base_language(second):
        return False
    regions = {Language.get(tag).territory for tag in (first, second)} - {None}
    return base in (first, second) or (len(regions) < 2 and get_script(first) == get_script(second))


def get_language_name(tag: str) -> str:
    return str(_NAMES.get(get_base_language(tag), tag))


def _parse_known_tag(text: str) -> str | None:
    """Return the tag if `text` is one, and is unlikely to be an ordinary word such as `new`."""
    if not _TAG.fullmatch(text):
        return None
    code, *subtags = re.split("[-_]", text)
    script = next((subtag.title() for subtag in subtags if len(subtag) == 4), None)
    if script and script not in _ENGLISH.scripts:
        return None
    try:
        tag = parse_language_tag(text)
    except ValueError:
        return None
    base = get_base_language(tag)
    return tag if script or (base in _NAMES and 2 in (len(base), len(code))) else None


def parse_language_heading(text: str) -> str | None:
    """Return the tag for a column heading such as `Turkish`, `tur` or `tr-TR`, or None."""
    codes = (code for code, name in _NAMES.items() if name.casefold() == text.casefold())
    return parse_language_tag(code) if (code := next(codes, None)) else _parse_known_tag(text)


def _is_locale(text: str, tag: str, separators: str) -> bool:
    """Whether `text` ends in a region, as `pt_BR` and `pt_br` do, and not in a second language."""
    region = re.search(r"([-_])([A-Za-z]{2})$", text)
    if not region or (text[:2].islower() and region[2].isupper()):
        return True
    spoken = get_official_languages(region[2].upper(), de_facto=True)
    return region[1] in separators and get_base_language(tag) in {
        code.partition("_")[0] for code in spoken
    }


def _find_tags(name: str, separators: str = "-_") -> list[tuple[int, int, str]]:
    """Return (start, end, tag) for each tag. A lower-case region must follow a separator."""
    words, tags = list(re.finditer(r"[A-Za-z]+|\d+", name)), [(0, 0, "")]
    for index, word in enumerate(words):
        if word.start() < tags[-1][1]:
            continue
        for last in reversed(words[index : index + 3]):
            text = name[word.start() : last.end()]
            if (tag := _parse_known_tag(text)) and _is_locale(text, tag, separators):
                tags.append((word.start(), last.end(), tag))
                break
    return tags[1:]


def infer_file_language(path: Path) -> str | None:
    """Return the tag that ends a name such as corpus.tr.gz, train_tr.txt or news.pt_BR."""
    name = _FILE_SUFFIXES.sub("", path.name)
    for start, end, tag in _find_tags(name):
        if end == len(name) and name[:start][-1:] in ("", ".", "_"):
            return tag
    return None


def find_languages_in_name(name: str) -> list[str]:
    """Return the two tags of a name such as corpus.en-tr.tsv or cs_CZ-en_XX.tsv, or none."""
    name = re.sub("[-_]to[-_]", "-", name)  # `to` is also Tongan, and Tonga
    for region_separators in ("-_", "_"):  # es-ar is a pair, unless another language follows
        tags = _find_tags(name, region_separators)
        for separator in "-_.":
            pairs = [[a[2], b[2]] for a, b in pairwise(tags) if name[a[1] : b[0]] == separator]
            if pairs:
                return pairs[0] if len(pairs) == 1 else []  # `my` is a language too
    return []
