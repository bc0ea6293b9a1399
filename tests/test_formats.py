"""Corpora in one file, compressed files, and the limits on all of them."""

import bz2
import csv
import gzip
import json
import lzma
import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import pytest
from support import write_lines

from drm_core import InputError, Settings
from drm_core.io.limits import SizeLimit
from drm_core.nlp.corpus import columns, reading, xml_formats
from drm_core.nlp.corpus.tokenising import tokenise_lines
from drm_core.systems.translation.inputs import TranslationInputs

PAIRS = [('"Stop, he said.', '"Dur, dedi.'), ("Tea & <cake>", "Çay & <kek>"), ('Go 5"', 'Git 5"')]
TSV = "".join(f"{en}\t{tr}\tCC-BY #{n}\r\n" for n, (en, tr) in enumerate(PAIRS))
TMX = """<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><body>
<tu><tuv xml:lang="TR-TR"><seg>"Dur, dedi.</seg></tuv><tuv xml:lang="en-US"><note>x</note>
<seg>"Stop,
  <bpt i="1">&lt;b></bpt><hi>he</hi><ept i="1">&lt;/b></ept> said.</seg></tuv></tu>
<tu><tuv lang="en"><seg>Tea &amp; &lt;cake></seg></tuv>
<tuv lang="tr"><seg><![CDATA[Çay & <kek>]]></seg></tuv></tu>
<tu><tuv xml:lang="en"><seg>Alone</seg></tuv></tu>
<tu><tuv xml:lang="en"><seg>Go 5"</seg></tuv><tuv xml:lang="tr"><seg>Git 5"</seg></tuv></tu>
</body></tmx>""".encode("utf-16")


def load_pairs(path, **values):
    settings = Settings.from_values({"source": path, "parser_model": "any"} | values)
    lines = TranslationInputs(settings).lines["train"]
    return settings.languages, list(zip(*lines, strict=True))


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def drop_incomplete(pairs):
    return [pair for pair in pairs if all(pair)]


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zip"])
@pytest.mark.parametrize(
    ("name", "data"), [("a.en-tr.tsv", TSV.encode()), ("a.tmx", TMX)], ids="ab"
)
def test_tsv_and_tmx_in_any_compression(tmp_path, name, data, suffix):
    path, compressors = tmp_path / f"{name}{suffix}", {".gz": gzip, ".bz2": bz2, ".xz": lzma}
    path.write_bytes(compressors[suffix].compress(data) if suffix in compressors else data)
    if suffix == ".zip":
        write_zip(path, {name: data, f"__MACOSX/._{name}": "junk"})
    languages, pairs = load_pairs(path)
    assert (languages, drop_incomplete(pairs)) == (("en", "tr"), PAIRS)
    assert len(pairs) == (4 if "tmx" in name else 3)
    path.write_bytes(path.read_bytes()[: -20 if suffix else 0])
    with pytest.raises(InputError, match=name):
        load_pairs(path, source_lang="en", target_lang="tr")


def test_an_opus_zip_in_either_direction(tmp_path):
    sides = {
        f"X.tr-en.{code}": "\n".join(side) for code, *side in zip(("en", "tr"), *PAIRS, strict=True)
    }
    path = write_zip(tmp_path / "any.zip", sides | {"README": "", "X.tr-en.ids": "", "LICENSE": ""})
    assert load_pairs(path) == (("en", "tr"), PAIRS)
    assert load_pairs(path, source_lang="tr") == (("tr", "en"), [pair[::-1] for pair in PAIRS])
    with pytest.raises(InputError, match=r"no file whose name ends in \.de"):
        load_pairs(path, target_lang="de")


def write_table(path, rows, delimiter="\t"):
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.create_sheet("Notes").append(["A sheet with one column is ignored."])
        workbook.save(path)
        return path
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


REVERSED = [pair[::-1] for pair in PAIRS]
WITH_IDS = [(n, en, n + 70, tr) for n, (en, tr) in enumerate(PAIRS)]


@pytest.mark.parametrize(("suffix", "delimiter"), [("tsv", "\t"), ("csv", ";"), ("xlsx", None)])
@pytest.mark.parametrize(
    ("stem", "rows", "values"),
    [
        ("my.tr-en", REVERSED, {}),
        ("en-tr", [(*pair, "") for pair in PAIRS], {}),
        ("data", [["Title"], ["id", "Turkish", "English"], *((1, *p) for p in REVERSED)], {}),
        ("en-tr", [["id", "target", "Source"], [], *(("x", *pair) for pair in REVERSED)], {}),
        ("tr-en", [["src_text", "trg_text"], *REVERSED], {}),
        ("en_tr", WITH_IDS, {"columns": "2,4"}),
        ("tr-en", REVERSED, {"columns": [2, 1]}),
        ("en-tr", [["a", "B", "c", "d"], *WITH_IDS], {"columns": ["b", 4]}),
        ("data", [["n", "eng", "m", "tur"], *WITH_IDS], {"columns": [2, 4]}),
    ],
)
def test_columns_are_the_only_two_or_the_named_ones(
    tmp_path, suffix, delimiter, stem, rows, values
):
    path = write_table(tmp_path / f"{stem}.{suffix}", rows, delimiter)
    languages, pairs = load_pairs(path, **values)
    assert (languages, drop_incomplete(pairs)) == (("en", "tr"), PAIRS)


def test_csv_with_quoted_commas_and_the_fast_align_format(tmp_path):
    assert load_pairs(write_table(tmp_path / "en-tr.csv", PAIRS, ","))[1] == PAIRS
    path = write_lines(tmp_path / "corpus.en-tr", map(" ||| ".join, PAIRS))
    assert load_pairs(path) == (("en", "tr"), PAIRS)


@pytest.mark.parametrize(
    ("rows", "values", "message"),
    [
        (WITH_IDS, {}, r'`columns`.*Row 1 has:\n  1: 0\n  2: "Stop, he said.\n  3: 70\n  4: "Dur'),
        ([("eng", "tur", *pair) for pair in PAIRS], {}, "Row 1 has:\n  1: eng"),
        ([*PAIRS, ("a", "tab", "b")], {}, "Row 4 has"),
        (WITH_IDS, {"columns": [2, 5]}, "`columns` has 5"),
        (PAIRS, {"columns": [3, 4]}, "`columns` has 3"),
        (WITH_IDS, {"columns": ["text", 4]}, "`columns` has 'text'"),
        (WITH_IDS, {"columns": [2, 2]}, "both source and target"),
        ([row[:2] for row in WITH_IDS], {}, "column 1 contains numbers"),
        ([(f"Row {n}.", ["news", "law"][n % 2]) for n in range(40)], {}, "column 2 contains"),
        ([("source", "target")], {}, "no text in column 1"),
    ],
)
def test_ambiguous_columns_are_refused(tmp_path, rows, values, message):
    with pytest.raises(InputError, match=message):
        load_pairs(write_table(tmp_path / "en-tr.tsv", rows), **values)


def test_columns_apply_to_the_wider_of_two_tables(tmp_path):
    source = write_table(tmp_path / "en-tr.tsv", PAIRS)
    test_source = write_table(tmp_path / "test.tsv", WITH_IDS)
    values = {"source": source, "test_source": test_source, "columns": [2, 4]}
    lines = TranslationInputs(Settings.from_values(values)).lines
    assert lines["train"] == lines["test"] == tuple(map(list, zip(*PAIRS, strict=True)))


def test_locales_in_the_names_of_a_table_and_of_zip_members(tmp_path):
    path = write_lines(tmp_path / "cs_CZ-en_XX.tsv", ["loď\tboat"])
    for values in ({}, {"source_lang": "en", "target_lang": "cs"}):
        assert load_pairs(path, **values) == (("en", "cs"), [("boat", "loď")])
    members = {"a.en": "bus", "a.pt_BR": "ônibus", "README": ""}
    assert load_pairs(write_zip(tmp_path / "a.zip", members)) == (
        ("en", "pt"),
        [("bus", "ônibus")],
    )
    path = write_zip(tmp_path / "b.zip", members | {"a.pt_PT": "autocarro"})
    assert load_pairs(path, target_lang="pt-PT")[1] == [("bus", "autocarro")]
    with pytest.raises(InputError, match="matches pt-BR and pt-PT"):
        load_pairs(path)


def write_tmx(path, *units, encoding="UTF-8"):
    variants = (
        "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in unit.items())
        for unit in units
    )
    body = "".join(f"<tu>{unit}</tu>" for unit in variants)
    text = f'<?xml version="1.0" encoding="{encoding}"?><tmx><body>{body}</body></tmx>'
    path.write_text(text, encoding)
    return path


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('<ph type="lb"/>', "a b"),
        ("<ph>&lt;br /></ph>", "a b"),
        (r"<ut>\line </ut>", "a b"),
        ('<ept i="1">&lt;/p></ept>', "a b"),
        ('<bpt i="1">&lt;b></bpt>', "ab"),
        ("<!-- note -->", "ab"),
    ],
)
def test_tmx_line_breaks_separate_words_and_formatting_does_not(tmp_path, code, expected):
    path = write_tmx(tmp_path / "a.tmx", {"en": f"a{code}b", "de": "x"})
    assert load_pairs(path)[1] == [(expected, "x")]


def test_tmx_regional_variants_must_be_chosen(tmp_path):
    path = write_tmx(
        tmp_path / "a.tmx",
        {"en-US": "bus", "pt-PT": "autocarro", "pt-BR": "ônibus"},
        {"en-GB": "train", "pt-BR": "trem", "pt-PT": "comboio"},
    )
    assert load_pairs(path, target_lang="pt_br")[1] == [("bus", "ônibus"), ("train", "trem")]
    with pytest.raises(InputError, match=r"matches pt-PT and pt-BR.*`target_lang`"):
        load_pairs(path, target_lang="pt")


def test_tmx_in_a_multibyte_encoding(tmp_path):
    path = write_tmx(tmp_path / "a.tmx", {"en": "boat", "ko-KR": "배"}, encoding="EUC-KR")
    assert load_pairs(path) == (("en", "ko"), [("boat", "배")])


def write_records(path, records):
    if path.suffix == ".parquet":
        pd.DataFrame(records).to_parquet(path)
        return path
    is_document = path.name.startswith("list")
    return write_lines(path, [json.dumps(records)] if is_document else map(json.dumps, records))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "list.json", "train-00000.parquet"])
def test_hugging_faces_layouts(tmp_path, name):
    records = [{"id": "x", "translation": {"tr": tr, "en": en}} for en, tr in PAIRS]
    assert load_pairs(write_records(tmp_path / name, records)) == (("en", "tr"), PAIRS)
    languages = {"source_lang": "en", "target_lang": "tr"}
    for keys in ("target", "source"), ("tur", "eng"):
        records = [dict(zip(keys, pair, strict=True)) for pair in REVERSED]
        assert load_pairs(write_records(tmp_path / name, records), **languages)[1] == PAIRS
    with pytest.raises(InputError, match="more than two columns"):
        load_pairs(
            write_records(tmp_path / name, [{"a": "b", "c": "d", "e": "f"}] * 2), **languages
        )


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_file_of_records_for_each_language(tmp_path, suffix):
    source = write_records(tmp_path / f"a.en.{suffix}", [{"id": 1, "text": en} for en, _ in PAIRS])
    target = write_records(tmp_path / f"a.tr.{suffix}", [{"cümle": tr} for _, tr in PAIRS])
    assert load_pairs(source, target=target) == (("en", "tr"), PAIRS)
    with pytest.raises(InputError, match="must have one key `text` or `tr`"):
        load_pairs(source, target=write_records(target, [{"a": "b", "c": "d"}]))


@pytest.mark.parametrize("suffix", ["sgm", "xml", "txt"])
def test_sgml_segments_are_read_and_paired_by_their_ids(tmp_path, suffix):
    def write_sgml(language, segments):
        lines = [
            '<?xml version="1.0"?>',
            "<refset>",
            '<DOC sysid="ref" docid="d">',
            "<p>",
            segments,
        ]
        return write_lines(tmp_path / f"test.{language}.{suffix}", [*lines, "</p></DOC></refset>"])

    source = write_sgml("en", '<seg id="1"> R&D &amp; 1 < 2\n&quot;</seg>\n<seg id="2">b</seg>')
    target = write_sgml("tr", '<seg id=1>x &copy</seg><seg id="2"/>')
    assert load_pairs(source, target=target) == (
        ("en", "tr"),
        [('R&D & 1 < 2 "', "x &copy"), ("b", "")],
    )
    for segments, message in (
        ('<seg id="2">y</seg><seg id="1">x</seg>', "Segment 1 is d/1 in .* but d/2"),
        ('<seg id="1">x\n<seg id="2">y</seg>', "line 5: <seg> and </seg> do not match"),
    ):
        with pytest.raises(InputError, match=message):
            load_pairs(source, target=write_sgml("tr", segments))


def test_wmt_xml_pairs_the_source_with_the_first_reference(tmp_path):
    text = """<dataset><collection><doc id="a">
    <src lang="tr"><p><seg id="1">bir</seg><seg id="2">iki &amp;</seg></p></src>
    <hyp lang="en" system="x"><p><seg id="1">wrong</seg></p></hyp>
    <ref lang="en" translator="A"><p><seg id="2">two</seg><seg id="1">one</seg></p></ref>
    <ref lang="en" translator="B"><p><seg id="1">other</seg></p></ref></doc>
    <doc id="b"><src lang="tr"><p><seg id="1">üç</seg></p></src></doc></collection></dataset>"""
    path = write_lines(tmp_path / "test.xml", [text])
    expected = ("en", "tr"), [("one", "bir"), ("two", "iki &"), ("", "üç")]
    assert load_pairs(path) == expected
    assert load_pairs(path, target=path, source_lang="en", target_lang="tr") == expected


def test_the_shared_samples_of_each_format_agree(shared):
    directory = shared / "inputs/faults-2"
    languages, pairs = load_pairs(directory / "corpus-wmt-xml/test.en-de.xml")
    assert (languages, len(drop_incomplete(pairs))) == (("en", "de"), 320)
    for path in (directory / "corpus-hugging-face").iterdir():
        assert load_pairs(path) == (languages, pairs)
    target = directory / "corpus-sgml/test-ref.de.sgm"
    assert load_pairs(target.with_name("test-src.en.sgm"), target=target) == (languages, pairs[:30])


def test_an_unquoted_comma_does_not_shift_the_columns(tmp_path):
    path = write_lines(tmp_path / "a.csv", ["en,tr", *["Go,Git"] * 200, "Stop, he said,Dur"])
    with pytest.raises(InputError, match="line 202: 3 cells"):
        load_pairs(path)


def test_a_first_pair_with_an_empty_side_keeps_its_line(tmp_path):
    pairs = [("Alone", ""), *PAIRS]
    assert load_pairs(write_lines(tmp_path / "en-tr.tsv", map("\t".join, pairs)))[1] == pairs


def test_one_language_alone_is_refused(tmp_path):
    with pytest.raises(InputError, match="If it holds one language"):
        load_pairs(write_lines(tmp_path / "a.en-tr.en", ["a", "b\tc", "d"]))


def test_the_shared_samples_load_completely(shared):
    def tokenise_pairs(pairs):
        return [tokenise_lines(list(side), "fa", False) for side in zip(*pairs, strict=True)]

    inputs, raw = shared / "inputs", shared / "data/raw"
    clean = load_pairs(inputs / "clean.en", target=inputs / "clean.tr")[1]
    assert load_pairs(inputs / "three-columns.en-tr.tsv") == (("en", "tr"), clean)
    first, second = tokenise_pairs(
        load_pairs(inputs / "letters.en", target=inputs / "letters.fa")[1]
    )[1]
    assert (first, len(first.split())) == (second, 5)
    for count, name, values in (
        (3071, "tico19.en-fa.tmx", {}),
        (2616, "manythings-pes.3col.txt", {"source_lang": "en", "target_lang": "fa"}),
        (1997, "ntrex.eng.txt", {"target": raw / "ntrex.fas.txt"}),
    ):
        languages, pairs = load_pairs(raw / name, **values)
        assert (languages, len(pairs), len(drop_incomplete(pairs))) == (("en", "fa"), count, count)
        assert sum(max(target) > "\u0600" for _, target in pairs) > 0.99 * count


@pytest.mark.parametrize(
    ("name", "fragment", "message"),
    [
        ("a.tsv.gz", b"a", "line 1: over the limit of 1,000,000 bytes"),
        ("a.tsv.gz", b"a" * 99 + b"\n", "over the limit of 20,000,000 bytes"),
        ("a.tsv.gz", b"\n", "or 2,000,000 lines"),
        ("a.tr.gz", b"a" * 99 + b"\n", "over the limit of 20,000,000 bytes"),
        ("a.tmx.gz", b"<a/>", "over the limit of 20,000,000 bytes"),
    ],
)
def test_a_file_past_a_limit_is_refused_without_being_loaded(
    tmp_path, monkeypatch, name, fragment, message
):
    for module, constant in (
        (columns, "TEXT_LIMIT"),
        (reading, "TEXT_LIMIT"),
        (xml_formats, "XML_LIMIT"),
    ):
        monkeypatch.setattr(module, constant, SizeLimit(20_000_000, 2_000_000))
    path = tmp_path / name
    path.write_bytes(gzip.compress(fragment * (10**6 // len(fragment))) * 25)
    target = {"target": path} if ".tr" in name else {}
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            load_pairs(path, source_lang="en", target_lang="tr", **target)
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


def test_an_oversized_tmx_unit_is_refused(tmp_path):
    path = write_tmx(tmp_path / "a.tmx", {"en": "a " * 1_100_000, "de": "b"})
    with pytest.raises(InputError, match="a unit of over 2,000,000 bytes"):
        load_pairs(path)


@pytest.mark.parametrize("name", ["a.tmx", "a.xml"])
def test_xml_entities_can_neither_expand_exponentially_nor_read_files(tmp_path, name):
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    secret = write_lines(tmp_path / "secret", ["x"])
    for entities in (f'<!ENTITY e0 "ha">{laughs}', f'<!ENTITY e9 SYSTEM "{secret.as_uri()}">'):
        path = write_lines(tmp_path / name, [f"<!DOCTYPE tmx [{entities}]><tmx>&e9;</tmx>"])
        with pytest.raises(InputError, match="not well-formed"):
            load_pairs(path)
