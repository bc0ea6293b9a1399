"""Fonts for the text of a figure that the default font cannot draw."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import fontpkg_noto_sans_arabic
import fontpkg_noto_sans_devanagari
import fontpkg_noto_sans_thai
import noto_cjk_sans_jp_regular
from matplotlib import font_manager, ft2font, patheffects
from matplotlib.figure import Figure
from matplotlib.text import Text

DEFAULT_FAMILY = "DejaVu Sans"
_MAX_LISTED_CHARACTERS = 5


def _list_bundled_fonts() -> list[str]:
    packages = fontpkg_noto_sans_arabic, fontpkg_noto_sans_devanagari, fontpkg_noto_sans_thai
    paths = [path for package in packages for path in package.ROOT.glob("files/*.ttf")]
    # This one has Chinese and Korean too.
    return [str(noto_cjk_sans_jp_regular.FONT_PATH), *map(str, paths)]


@cache
def _list_system_fonts() -> list[str]:
    """Return the installed fonts, with the regular sans-serif ones first."""

    def rank_font(path: str) -> tuple[bool, bool, str]:
        return "Regular" not in Path(path).name, "Sans" not in Path(path).name, path

    return sorted(font_manager.findSystemFonts(), key=rank_font)


@cache
def _register_font(path: str) -> str:
    """Return the font's family name."""
    font_manager.fontManager.addfont(path)
    return ft2font.FT2Font(path).family_name


def _find_covering_font(paths: Iterable[str], character: str) -> str | None:
    for path in paths:
        try:
            font = ft2font.FT2Font(path)
        except OSError, RuntimeError:  # FreeType refuses bitmap fonts, such as colour emoji
            continue
        is_placeholder = font.family_name.replace(" ", "").lstrip(".").startswith("LastResort")
        if font.scalable and not is_placeholder and font.get_char_index(ord(character)):
            return path
    return None


@cache
def _find_family(character: str) -> str | None:
    """Return the first family with a glyph: the default, a bundled one, or an installed one."""
    default_font = font_manager.get_font(font_manager.findfont(DEFAULT_FAMILY))
    is_invisible = unicodedata.category(character) in ("Cc", "Cf")
    if is_invisible or default_font.get_char_index(ord(character)):
        return DEFAULT_FAMILY
    path = _find_covering_font(_list_bundled_fonts(), character)
    path = path or _find_covering_font(_list_system_fonts(), character)
    return _register_font(path) if path else None


def choose_families(text: str) -> list[str]:
    """Return the families that draw `text`. The default is last, so that a word has one font."""
    families = dict.fromkeys(map(_find_family, text))
    return [*(name for name in families if name and name != DEFAULT_FAMILY), DEFAULT_FAMILY]


def assign_fonts(figure: Figure) -> set[str]:
    """Give each text of `figure` the fonts that it needs. Return the characters that have none."""
    for axes in figure.axes:  # formatters fill in the tick labels only on request
        axes.get_xticklabels()
        axes.get_yticklabels()
    characters: set[str] = set()
    for text in figure.findobj(Text):
        characters.update(text.get_text())
        if len(families := choose_families(text.get_text())) > 1:
            text.set_fontfamily(families)
            # Draw outlines, because matplotlib embeds a CFF font in a PDF as if it were TrueType.
            text.set_path_effects(text.get_path_effects() or [patheffects.Normal()])
    return {character for character in characters if not _find_family(character)}


def describe_missing_glyphs(characters: Iterable[str]) -> str:
    listed = sorted(characters)[:_MAX_LISTED_CHARACTERS]
    names = ", ".join(f"{character} (U+{ord(character):04X})" for character in listed)
    return (
        f"Boxes stand for characters that no installed font has, such as {names}. "
        "Install a font for their script, such as one of Noto's."
    )
