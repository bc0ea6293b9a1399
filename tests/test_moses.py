"""`drm decode`, and the files that it reads."""

import gzip
import os
import subprocess

import numba
import numpy as np
import pytest
from support import BIN, run_drm, write_lines

from drm_core import InputError
from drm_core.cli.decode import decode_input
from drm_core.cli.moses_model import load_translator
from drm_core.io.text import read_lines, read_text
from drm_core.nlp.translation.moses import columns
from drm_core.nlp.translation.moses.config import read_config

PHRASE_INI = "phrase.ini"
FILES = {
    "moses.ini": """# A model
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryMemory name=TranslationModel0 num-features=4 path=rules
PhraseDictionaryMemory name=TranslationModel1 num-features=1 path=glue
KENLM name=LM0 factor=0 path=lm.arpa order=2

[weight]
UnknownWordPenalty0= 1
WordPenalty0= -1
PhrasePenalty0= 0.2
TranslationModel0= 0.2 0.2 0.2 0.2
TranslationModel1= 1
LM0= 0.5
""",
    PHRASE_INI: """[distortion-limit]
6

[feature]
UnknownWordPenalty
WordPenalty
PhraseDictionaryMemory name=TM num-features=1 path=phrases
LexicalReordering name=LR num-features=6 type=wbe-msd-bidirectional-fe-allff path=reordering
Distortion
KENLM name=LM0 path=lm.arpa

[weight]
WordPenalty0= -1
TM= 0.2
LR= 1 1 1 1 1 1
Distortion0= 0.1
LM0= 0.5
""",
    "phrases": """door ||| kapı ||| 1
house ||| ev ||| 0.5 ||| 0-0 ||| 2 4 2 ||| |||
house ||| bina ||| 0.9
big house ||| konak ||| 1
""",
    "reordering": """house ||| ev ||| 0.2 0.3 0.5 0.1 0.8 0.1
door ||| kapı ||| 0.1 0.7 0.2 0.2 0.4 0.4
""",
    "glue": """<s> [X] ||| <s> [S] ||| 1 ||| 0-0 ||| 0
[X][S] </s> [X] ||| [X][S] </s> [S] ||| 1 ||| 0-0 1-1 ||| 0
[X][S] [X][X] [X] ||| [X][S] [X][X] [S] ||| 2.718 ||| 0-0 1-1 ||| 0
""",
    "rules": """door [X] ||| kapı [X] ||| 1 1 1 1 ||| 0-0
house [X] ||| ev [X] ||| 0.5 0.5 0.5 0.5 ||| 0-0
[X][X] of [X][X] [X] ||| [X][X] in [X][X] [X] ||| 1 1 1 1 ||| 0-2 1-1 2-0
house [X] ||| bina [X] ||| 0.1 0.1 0.1 0.1 ||| 0-0
""",
    "lm.arpa": """\\data\\
ngram 1=4
ngram 2=1

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-1\tev\t-0.2
-2\t<unk>

\\2-grams:
-0.1\t<s> ev

\\end\\
""",
}


@pytest.fixture
def model(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / "moses.ini"


def load_model(path):
    return load_translator(path, 100, path.parent / "cache")


def edit_model(model, name, old, new):
    """Replace text in one file, and return the moses.ini that uses that file."""
    assert old in FILES[name]
    (model.parent / name).write_text(FILES[name].replace(old, new), encoding="utf-8")
    return model.parent / PHRASE_INI if name in (PHRASE_INI, "phrases", "reordering") else model


def parse_entry(line):
    number, words, features, total = line.split("|||")
    names = [token for token in features.split() if token.endswith("=")]
    values = [float(token) for token in [*features.split(), total] if not token.endswith("=")]
    return int(number), words.split(), names, values


@pytest.mark.parametrize(
    ("subdirectory", "pop_limits", "min_match_count"),
    [(".", [1000, 5000], 180), ("phrase", [5000], 190)],
)
def test_output_and_features_match_moses_at_a_high_pop_limit(
    shared, cache_dir, subdirectory, pop_limits, min_match_count
):
    directory = shared / "data/moses/tatoeba-entr" / subdirectory
    translator = load_translator(directory / "moses.ini", 5000, cache_dir)
    lines = read_lines(shared / "data/moses/tatoeba-entr/test200.en")
    actual = [parse_entry(translator.translate(*line)[1][0]) for line in enumerate(lines)]
    for pop_limit in pop_limits:
        expected = map(parse_entry, read_lines(directory / f"test200.pop{pop_limit}.nbest"))
        matches = [
            a[:3] == b[:3] and np.allclose(a[3], b[3], rtol=0, atol=1e-3)
            for a, b in zip(actual, expected, strict=True)
        ]
        assert sum(matches) >= min_match_count


def test_each_line_is_answered_before_the_next_is_sent(model):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    command = [BIN / "drm", "decode", model, "--jobs", "2", "--cache-dir", model.parent]
    with subprocess.Popen(command, **pipes) as process:
        for line, answer in [("door of house", "ev in kapı"), ("", ""), ("<s> door", "<s> kapı")]:
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{answer}\n"
        process.stdin.close()
    assert process.returncode == 0


def test_nbest_entries_have_moses_format_and_the_expected_values(model):
    best, entries = load_model(model).translate(7, "house", size=5)
    assert best == "ev"
    assert entries[0] == (
        "7 ||| ev  |||  LM0= -2.99336 WordPenalty0= -3 PhrasePenalty0= 4 TranslationModel0= "
        "-0.693147 -0.693147 -0.693147 -0.693147 TranslationModel1= 0.999896 ||| 2.7487"
    )
    assert [parse_entry(entry)[1] for entry in entries] == [["ev"], ["bina"]]


def test_windows_files_and_a_gzipped_table_give_the_same_model(model):
    expected = load_model(model).translate(0, "door of house", size=5)
    for name, text in FILES.items():
        (model.parent / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    rules = model.parent / "rules"
    rules.with_suffix(".gz").write_bytes(gzip.compress(rules.read_bytes()))
    rules.unlink()
    assert load_model(model).translate(0, "door of house", size=5) == expected


def test_a_models_text_is_read_once_and_again_when_it_changes(model, monkeypatch):
    read_names = []
    monkeypatch.setattr(
        columns, "read_text", lambda p, limit: read_names.append(p.name) or read_text(p)
    )
    expected = load_model(model).translate(0, "door of house", size=5)
    assert load_model(model).translate(0, "door of house", size=5) == expected
    assert read_names == ["lm.arpa", "rules"]
    (model.parent / "rules").write_text(FILES["rules"].replace("kapı", "eşik"), encoding="utf-8")
    assert load_model(model).translate(0, "door")[0] == "eşik"
    assert read_names[2:] == ["rules"]
    (model.parent / "lm.arpa").write_text(FILES["lm.arpa"].replace("ev", "bina"), encoding="utf-8")
    assert load_model(model).translate(0, "house")[0] == "bina"
    assert read_names[3:] == ["lm.arpa", "rules"]


def test_a_new_and_a_stored_model_share_their_compiled_code(model):
    new, stored = (numba.typeof(load_model(model)._decoder._arguments) for _ in range(2))
    assert new == stored


def test_decoding_needs_no_cache(model):
    (model.parent / "cache").write_text("a file, where no directory can be made")
    assert load_model(model).translate(0, "door of house")[0] == "ev in kapı"


def test_a_huge_table_is_refused_unread(model):
    os.truncate(model.parent / "rules", 10**12)
    with pytest.raises(InputError, match="rules is over the limit"):
        load_model(model)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("moses.ini", "PhrasePenalty\n", "Distortion\n", "Distortion is not supported"),
        ("moses.ini", "LM0= 0.5", "", "1 number.* for LM0"),
        ("moses.ini", "LM0= 0.5", "LM0= 0,5", "bad number"),
        ("moses.ini", "path=rules", "path=gone", "gone, is not a file"),
        ("moses.ini", "path=rules", "path=rules output-factor=0,1", "option output-factor"),
        ("moses.ini", "factor=0", "factor=0 oov-feature=1", "option oov-feature of KENLM"),
        ("moses.ini", "factor=0", "factor=0 num-features=2", "option num-features of KENLM"),
        ("moses.ini", "WordPenalty\n", "WordPenalty new-option=1\n", "option new-option"),
        ("moses.ini", "[feature]", "[ttable-file]", "old format"),
        ("moses.ini", "# A model", "door", "not a moses.ini"),
        ("moses.ini", "LM0= 0.5", "LM0= 0.5\nLM1= 1", r"lists LM1 but \[feature"),
        ("moses.ini", "LM0= 0.5", "LM0= 0.5\nLM0= 1", "lists LM0 twice"),
        ("moses.ini", "LM0= 0.5", "LM0= 1e39", "for LM0, each between"),
        ("moses.ini", "[weight]", "[max-chart-span]\n20\n30\n[weight]", "glue grammar's"),
        (PHRASE_INI, "KENLM", "SRILM order=1", "order 2, but moses.ini sets order=1"),
        (PHRASE_INI, "type=wbe", "type=hier", "option type of LexicalReordering"),
        (PHRASE_INI, "path=phrases", "path=rules", "line 1: this is a hierarchical rule"),
        (PHRASE_INI, "[weight]", "[search-algorithm]\n3\n[weight]", "then a glue grammar"),
        ("phrases", "bina ||| 0.9", "bina", "line 3: expected `source"),
        ("phrases", "\n", " ||| ||| 1\r", "has CR line ends"),
        ("phrases", "bina", "", "line 3: a phrase is empty"),
        ("reordering", " 0.4 0.4", "", "reordering, line 2: expected 6 scores"),
        ("glue", "2.718", "3", "standard glue grammar"),
        ("rules", "0.5 0.5 0.5 0.5", "0.5 0.5 0.5", "rules, line 2: expected 4 scores"),
        ("rules", "0.1 0.1 0.1 0.1", "0.1 x 0.1 0.1", "rules, line 4: expected a number"),
        ("rules", "0-2 1-1 2-0", "0-2 1-1", "line 3: the alignment must pair each gap"),
        ("rules", "0-2 1-1 2-0", "0-2 1-1 2-7", "line 3: an alignment point lies outside"),
        ("rules", "door [X]", "door", "line 1: each side must end in"),
        ("rules", FILES["rules"], "", "holds no rule"),
        ("lm.arpa", "\\end\\", "", "not a complete ARPA file"),
        ("lm.arpa", "\\data\\", "mmap lm", "binary KenLM model"),
        ("lm.arpa", "ngram 1=4", "ngram 1=5", "declares"),
        ("lm.arpa", "<s> ev", "<s> su", "line 12: a word has no unigram"),
    ],
)
def test_an_invalid_model_is_refused_with_its_cause(model, name, old, new, message):
    with pytest.raises(InputError, match=message):
        load_model(edit_model(model, name, old, new))


@pytest.mark.parametrize("name", ["moses.ini", PHRASE_INI])
@pytest.mark.parametrize(
    ("section", "value"),
    [
        ("drop-unknown", "1"),
        ("mark-unknown", ""),
        ("minimum-bayes-risk", "true"),
        ("xml-input", "exclusive"),
        ("weight-overwrite", "LM0= 1"),
        ("input-factors", "0\n1"),
        ("output-factors", "1"),
        ("inputtype", "2"),
        ("mapping", "0 T 0\n0 G 0"),
        ("rule-limit", "10"),
        ("print-id", "true"),
        ("a-future-setting", "0"),
    ],
)
def test_a_section_that_changes_the_output_is_refused_by_name(model, name, section, value):
    with pytest.raises(InputError, match=rf"\[{section}\] is"):
        load_model(edit_model(model, name, "[weight]", f"[{section}]\n{value}\n[weight]"))


def test_settings_without_an_effect_are_accepted(model):
    expected = load_model(model).translate(0, "door of zz house", size=5)
    sections = "[drop-unknown]\n0\n[xml-input]\npass-through\n[threads]\nall\n[stack]\n9\n[weight]"
    path = edit_model(model, "moses.ini", "[weight]", sections)
    assert load_model(path).translate(0, "door of zz house", size=5) == expected


@pytest.mark.parametrize("name", ["moses.ini", PHRASE_INI])
def test_default_values_are_accepted(model, name):
    expected = read_config(model.parent / name)
    edit_model(model, name, "KENLM ", "KENLM num-features=1 filterable=true ")
    edit_model(model, name, "WordPenalty\n", "WordPenalty num-features=1\n")
    sections = "[rule-limit]\n5000\n[early-discarding-threshold]\n0.0\n[print-id]\nfalse\n[weight]"
    np.testing.assert_equal(read_config(edit_model(model, name, "[weight]", sections)), expected)


def test_an_untuneable_feature_is_scored_but_not_printed(model):
    _, _, names, values = parse_entry(load_model(model).translate(0, "house")[1][0])
    path = edit_model(model, "moses.ini", "path=glue", "path=glue tuneable=false")
    entry = parse_entry(load_model(path).translate(0, "house")[1][0])
    assert entry[2:] == (names[:-1], [*values[:-2], values[-1]])


def test_capital_unk_is_the_unknown_word(model):
    expected = load_model(model).translate(0, "zz house")
    assert (
        load_model(edit_model(model, "lm.arpa", "<unk>", "<UNK>")).translate(0, "zz house")
        == expected
    )


def test_input_is_split_at_ascii_whitespace_only(model):
    line = "door\u00a0of\u3000x\x1fy\x85z"
    assert load_model(model).translate(0, f" {line}\t door\r\n")[0] == f"{line} kapı"


def test_a_phrase_based_entry_has_the_expected_values(model):
    best, entries = load_model(model.parent / PHRASE_INI).translate(0, "door house", size=9)
    assert best == "ev kapı"
    _, _, names, values = parse_entry(entries[0])
    assert names == ["WordPenalty0=", "TM=", "LR=", "Distortion0=", "LM0="]
    # "house" comes first, after a jump; "door" is then swapped with it.
    reordering = np.log([1, 0.7, 0.5, 1, 0.8, 1])
    lm = np.log(10) * (-0.1 - 0.2 - 2 - 1)
    total = 2 + 0.2 * np.log(0.5) + reordering.sum() - 0.3 + 0.5 * lm
    assert values == pytest.approx([-2, np.log(0.5), *reordering, -3, lm, total], abs=1e-4)
    assert len(entries) == 4


@pytest.mark.parametrize(
    ("old", "new", "line", "expected"),
    [
        ("limit]\n6", "limit]\n1", "door house", {"kapı ev", "kapı bina"}),
        ("path=phrases", "path=phrases table-limit=1", "house", {"ev"}),
        ("limit]\n6", "limit]\n0", "big house", {"konak"}),
        ("limit]\n6", "limit]\n0\n[max-phrase-length]\n1", "big house", {"big ev", "big bina"}),
    ],
)
def test_phrase_based_limits_are_honoured(model, old, new, line, expected):
    _, entries = load_model(edit_model(model, PHRASE_INI, old, new)).translate(0, line, size=9)
    assert {" ".join(parse_entry(entry)[1]) for entry in entries} == expected


def test_unlimited_distortion_limits_the_line_length(model):
    translator = load_model(edit_model(model, PHRASE_INI, "[distortion-limit]\n6", ""))
    assert translator.translate(0, "door " * 20 + "house")[0].startswith("ev kapı")
    with pytest.raises(InputError, match=r"63 tokens; the limit is 62 unless \[distortion-limit"):
        translator.translate(0, "door " * 63)


def decode_file(model, nbest_path, input_path, monkeypatch):
    with input_path.open() as stream, (model.parent / "output").open("w") as output:
        monkeypatch.setattr("sys.stdin", stream)
        monkeypatch.setattr("sys.stdout", output)
        decode_input(model, nbest=(nbest_path, 1), cache_dir=model.parent / "cache")


@pytest.mark.parametrize(
    "name", ["input", "link", "piped", "moses.ini", "rules", "phrases", "lm.arpa"]
)
def test_nbest_never_truncates_an_input_file(model, monkeypatch, name):
    directory = model.parent
    write_lines(directory / "piped", ["door"])
    (directory / "link").hardlink_to(write_lines(directory / "input", ["0 ||| a ||| b= 1"]))
    content = (directory / name).read_bytes()
    with pytest.raises(SystemExit, match="--nbest"):
        decode_file(model, directory / name, directory / "input", monkeypatch)
    assert (directory / name).read_bytes() == content


def test_nbest_replaces_an_earlier_nbest_list(model, monkeypatch):
    nbest_path = model.parent / "nbest"
    for line in ("door", "house"):
        decode_file(model, nbest_path, write_lines(model.parent / "input", [line]), monkeypatch)
    assert [parse_entry(entry)[1] for entry in read_lines(nbest_path)] == [["ev"]]
    assert read_lines(model.parent / "output") == ["ev"]


def test_an_overlong_line_is_refused_after_the_earlier_answers(model):
    result = run_drm("decode", model, "--cache-dir", model.parent, input="door\n" + "door " * 1001)
    assert (result.returncode, result.stdout) == (1, "kapı\n")
    assert result.stderr == "drm: Input line 2 has 1,001 tokens; the limit is 1,000.\n"
