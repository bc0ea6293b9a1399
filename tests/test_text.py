"""Two line-aligned files, as users save them."""

import gzip

import pytest

from drm_core import InputError
from drm_core.io.limits import MAX_LINE_BYTES
from drm_core.io.text import read_lines
from drm_core.nlp.corpus.reading import read_parallel
from drm_core.nlp.corpus.tokenising import lowercase_text, tokenise_lines

CLEAN = [
    ("the red door is open .", "kırmızı kapı açık ."),
    ("ian lives in izmir .", "ıan izmir'de yaşıyor ."),
    ("she does n't like [ cheap ] tea | coffee .", "o [ ucuz ] çay | kahve sevmez ."),
    ("we saw < s > and & on the page .", "sayfada < s > ve & gördük ."),
]


def prepare_lines(lines, language):
    return [lowercase_text(line, language) for line in tokenise_lines(lines, language, False)]


def read_pairs(directory, name, encoding="utf-8", suffix=""):
    lines = read_parallel(
        directory / f"{name}.en{suffix}", directory / f"{name}.tr{suffix}", ("en", "tr"), encoding
    )
    return list(
        zip(prepare_lines(lines.source, "en"), prepare_lines(lines.target, "tr"), strict=True)
    )


@pytest.mark.parametrize("name", ["clean", "windows", "inner-breaks", "decomposed"])
def test_files_as_users_save_them_give_the_clean_pairs(shared, name):
    assert read_pairs(shared / "inputs", name) == CLEAN


def test_gzipped_files_give_the_same_pairs_and_truncated_ones_are_refused(shared, tmp_path):
    for language in ("en", "tr"):
        compressed = gzip.compress((shared / f"inputs/clean.{language}").read_bytes())
        (tmp_path / f"whole.{language}.gz").write_bytes(compressed)
        (tmp_path / f"cut.{language}.gz").write_bytes(compressed[:-20])
    assert read_pairs(tmp_path, "whole", suffix=".gz") == CLEAN
    with pytest.raises(InputError, match=r"Cannot read .*cut.(en|tr).gz"):
        read_pairs(tmp_path, "cut", suffix=".gz")


def test_an_empty_side_shifts_no_line(shared):
    assert [pair for pair in read_pairs(shared / "inputs", "empty-side") if all(pair)] == CLEAN


def test_unequal_files_are_refused(shared):
    with pytest.raises(InputError, match=r"one-short.en has 4 lines, but .*one-short.tr has 3"):
        read_pairs(shared / "inputs", "one-short")


def test_a_legacy_encoding_must_be_named(shared):
    with pytest.raises(InputError, match=r"legacy-encoding.tr, line 1: .*`encoding`"):
        read_pairs(shared / "inputs", "legacy-encoding")
    assert read_pairs(shared / "inputs", "legacy-encoding", "cp1254") == CLEAN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_characters_and_lines_span_the_chunks_that_are_read(tmp_path, encoding):
    lines = ["ç" * 50] * (MAX_LINE_BYTES // 40)
    (tmp_path / "a").write_text("\n".join(lines), encoding)
    assert read_lines(tmp_path / "a", encoding) == lines


def test_an_invalid_byte_in_a_later_chunk_is_located(tmp_path):
    (tmp_path / "a").write_bytes(b"abc\n" * MAX_LINE_BYTES + b"\xff\n")
    with pytest.raises(InputError, match=f"line {MAX_LINE_BYTES + 1}: this is not utf-8"):
        read_lines(tmp_path / "a")
