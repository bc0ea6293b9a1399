"""The bundled studies' downloads, from a server on loopback."""

import hashlib
import io
import random
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from rattler import Channel
from typer.testing import CliRunner

from drm_core import InputError, QualityStudy, Study
from drm_core.cli import app
from drm_core.io import conda_forge, downloads, nltk_data
from drm_core.io.downloads import download_file, lock_download
from drm_core.nlp.corpus import opus, pinned
from drm_core.nlp.corpus.comtrans import read_comtrans
from drm_core.nlp.estimation import public_data
from drm_core.nlp.estimation.synthetic import generate_quality_demo
from drm_core.nlp.syntax.constituency import gum
from drm_core.nlp.syntax.dependency import spacy_model
from drm_core.nlp.syntax.dependency.wordnet import locate_wordnet
from drm_core.studies.reordering.description import describe_dropped

ATTEMPTS = 3
TRUNCATE = "truncate"


class Handler(BaseHTTPRequestHandler):
    """Serves `server.files`, after one failure (a status or TRUNCATE) per `server.failures`."""

    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path)
        failure = self.server.failures.pop(0) if self.server.failures else None
        if body is None or isinstance(failure, int):
            self.send_error(failure or 404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if failure == TRUNCATE else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path_factory):
    """Every download URL points at this server."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.failures = {}, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloads, "RETRY_DELAYS", [0] * (ATTEMPTS - 1))
        monkeypatch.setattr(opus, "SERVER", server.url)
        monkeypatch.setattr(public_data, "SEQUOIA_SHA256", None)
        monkeypatch.setenv("DRM_GITHUB_MIRROR", server.url)
        config_directory = tmp_path_factory.mktemp("config")
        monkeypatch.setenv("XDG_CONFIG_HOME", str(config_directory))
        (config_directory / "rattler").mkdir()
        channel = Channel("conda-forge").base_url
        (config_directory / "rattler/config.toml").write_text(
            f'[mirrors]\n"{channel}" = ["{server.url}/conda"]\n'
        )
        assert conda_forge.resolve_package_url("a") == f"{server.url}/conda/a"
        for module, names in {
            public_data: ("WMT13", "SEQUOIA", "MLQE_PE"),
            nltk_data: ("NLTK_URL",),
        }.items():
            for name in names:
                monkeypatch.setattr(module, name, f"{server.url}/{name}")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def empty_home(monkeypatch, tmp_path):
    """No corpus or model is installed or downloaded."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("NLTK_DATA", raising=False)
    monkeypatch.setattr("sys.prefix", str(tmp_path))


def encode_lines(lines):
    return lines if isinstance(lines, bytes) else "\n".join(lines).encode()


def create_zip(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, lines in files.items():
            archive.writestr(name, encode_lines(lines))
    return stream.getvalue()


def create_tar(files, compression):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, lines in files.items():
            member, data = tarfile.TarInfo(name), encode_lines(lines)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def hash_bytes(data):
    return hashlib.sha256(data).hexdigest()


NOISE = {"a": random.Random(1).randbytes(50_000)}
WEB_PAGE = b"\n<!DOCTYPE html><html>Please log in</html>"


@pytest.mark.parametrize(
    ("name", "body", "sha256", "reason"),
    [
        ("trees.mrg", WEB_PAGE, None, "is a web page"),
        ("a.zip", WEB_PAGE, None, "is a web page"),
        ("trees.mrg", b"", None, "is empty"),
        ("trees.mrg", b"(S", hash_bytes(b"(S a)"), "has SHA-256 [0-9a-f]{64}, expected"),
        ("a.zip", create_zip(NOISE)[:-100], None, "is a truncated or damaged"),
        ("a.zip", create_zip({"a": b"text"}).replace(b"text", b"test"), None, "is a truncated or"),
        ("a.tar.gz", create_tar(NOISE, "gz")[:30_000], None, "is a truncated or damaged"),
        ("a.tar.gz", create_tar(NOISE, "gz")[:-4], None, "is a truncated or damaged"),
    ],
    ids=lambda value: "data" if isinstance(value, bytes) else None,
)
def test_an_invalid_response_is_not_kept(server, tmp_path, name, body, sha256, reason):
    server.files["/file"] = body
    with pytest.raises(InputError, match=f"the response {reason}"):
        download_file(f"{server.url}/file", tmp_path / name, "do without", sha256)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("status", "message", "request_count"),
    [(404, "HTTP 404 Not Found", 1), (503, "HTTP 503", ATTEMPTS), (429, "HTTP 429", ATTEMPTS)],
)
def test_the_status_is_named_and_retried_if_transient(
    server, tmp_path, status, message, request_count
):
    server.failures = [status] * ATTEMPTS
    with pytest.raises(InputError, match=message):
        download_file(f"{server.url}/file", tmp_path / "file", "do without")
    assert len(server.requests) == request_count


def test_an_invalid_cached_file_is_replaced_despite_two_failures(server, tmp_path):
    server.files["/file"], server.failures = b"(S a)", [502, TRUNCATE]
    (path := tmp_path / "trees.mrg").write_bytes(WEB_PAGE)
    for _ in range(2):
        assert download_file(f"{server.url}/file", path, "do without").read_bytes() == b"(S a)"
    assert len(server.requests) == ATTEMPTS


ARABIC = "/OPUS-News-Commentary/v11/moses/ar-en.txt.zip"
PARAGRAPHS = {
    f"News-Commentary.ar-en.{code}": [f"{word} {n} . " * (1 + n % 70) for n in range(700)]
    for code, word in (("en", "news"), ("ar", "خبر"))
}


def test_a_corpus_is_downloaded_once_and_keeps_its_paragraphs(server, tmp_path, capsys):
    server.files[ARABIC], server.failures = create_zip(PARAGRAPHS), [TRUNCATE] * ATTEMPTS
    with pytest.raises(InputError, match="could not be downloaded"):
        _ = Study.load("en-ar", cache_dir=tmp_path, jobs=1).corpus
    assert not list((tmp_path / "downloads").iterdir())
    for _ in range(2):
        study = Study.load("en-ar", cache_dir=tmp_path, jobs=1)
        assert study.corpus.train.source.size == 700 - 40 - 2 * 66
    assert server.requests == [ARABIC] * (ATTEMPTS + 1)
    assert "100%" in capsys.readouterr().err
    assert study.corpus.test.source.lengths.max() <= 50
    assert "40 from the train set (over 200 tokens)" in describe_dropped(study.corpus)


def test_without_a_network_the_message_says_what_to_fetch_and_where_to_put_it(server, tmp_path):
    server.shutdown()
    server.server_close()
    path = tmp_path / "downloads/News-Commentary-v11.ar-en.txt.zip"
    with pytest.raises(InputError, match=f"{ARABIC} could not .* save it as {path}, or name your"):
        _ = Study.load("en-ar", cache_dir=tmp_path, jobs=1).inputs.lines
    path.write_bytes(create_zip(PARAGRAPHS))
    assert (
        Study.load("en-ar", cache_dir=tmp_path, jobs=1).inputs.lines["train"].source[0]
        == "news 0 . "
    )


def serve_gum(server, monkeypatch, splits):
    """Each split is one document, and also lists a Reddit document that is not served."""
    for split, trees in splits.items():
        listing, text = f"GUM_news_{split}\nGUM_reddit_a\n".encode(), encode_lines(trees)
        monkeypatch.setitem(gum.SPLIT_HASHES, split, (hash_bytes(listing), hash_bytes(text)))
        for url, body in {
            gum._LISTS.format_url(f"not-to-release/file-lists/files.{split}"): listing,
            gum._TREES.format_url(f"const/GUM_news_{split}.ptb"): text,
        }.items():
            server.files[url.removeprefix(server.url)] = body


def test_a_changed_gum_document_is_refused_and_not_kept(server, tmp_path, monkeypatch):
    serve_gum(server, monkeypatch, dict.fromkeys(gum.SPLIT_HASHES, ("(S (NN a))",)))
    server.files[next(path for path in server.files if path.endswith("dev.ptb"))] = b"(S (NN b))"
    with pytest.raises(InputError, match="dev documents do not have the SHA-256"):
        gum.fetch_gum(tmp_path, "do without")
    assert not list(tmp_path.iterdir())


def test_the_quality_studys_data_is_gathered_from_four_downloads(server, tmp_path, monkeypatch):
    segments, treebanks, parallel = generate_quality_demo(1)
    texts = {
        "references/newstest2013-ref.fr": segments["source"],
        "references/newstest2013-ref.en": segments["reference"],
        "system-outputs/newstest2013/fr-en/newstest2013.fr-en.a.1": segments["mt"],
        "system-outputs/newstest2013/fr-en/newstest2013.fr-en.b.2": segments["reference"],
        "system-outputs/newstest2013/en-fr/newstest2013.en-fr.a.1": ["other"],
    }
    server.files = {
        "/WMT13": create_tar({f"wmt13-data/plain/{k}": v for k, v in texts.items()}, "gz"),
        "/SEQUOIA": "\n".join(treebanks[0][:100]).encode(),
        "/OPUS-News-Commentary/v16/moses/en-fr.txt.zip": create_zip(
            {"N.en-fr.fr": parallel.source, "N.en-fr.en": parallel.target}
        ),
    }
    trees = treebanks[1]
    splits = {"train": trees[:800], "dev": trees[800:900], "test": trees[900:]}
    serve_gum(server, monkeypatch, splits)
    study = QualityStudy.load("qe-fr-en", cache_dir=tmp_path, jobs=1)
    assert study.treebanks[["language", "train"]].to_numpy().tolist() == [["fr", 80], ["en", 800]]
    assert study.segments["label"][1::2].min() == pytest.approx(1)
    assert study.segments["label"][0::2].mean() < 0.8
    assert study.features["seen_words"].mean() > 0.99


NLTK_MIRROR = f"/conda/{nltk_data.MIRROR_PACKAGE}"
NLTK_FILES = {
    "comtrans/alignment-de-en.txt": "Größe\nJo ' s size\n0-2\n".encode("latin-1"),
    "comtrans/alignment-en-fr.txt": "summer\nété\n0-0\n".encode("latin-1"),
    **{f"wordnet/index.{name}": name.encode() for name in ("noun", "verb", "adj", "adv")},
}


@pytest.fixture
def nltk_server(server, empty_home, monkeypatch):
    """Serves a small mirror archive, whose hashes replace the pinned ones."""
    hashes = {}
    for member, data in NLTK_FILES.items():
        corpus, file_name = member.split("/")
        hashes.setdefault(corpus, {})[file_name] = hash_bytes(data)
    mirror = create_tar({f"lib/nltk_data/corpora/{k}": v for k, v in NLTK_FILES.items()}, "bz2")
    monkeypatch.setattr(nltk_data, "FILE_HASHES", hashes)
    monkeypatch.setattr(nltk_data, "MIRROR_SHA256", hash_bytes(mirror))
    server.files[NLTK_MIRROR] = mirror
    return server


def check_nltk_corpora():
    for _ in range(2):
        assert read_comtrans("de") == (["Jo 's size"], ["Größe"])
        assert read_comtrans("fr") == (["summer"], ["été"])
        assert locate_wordnet(None)["verb"].read_text() == "verb"


def test_europarl_and_wordnet_are_downloaded_once(nltk_server):
    paths = ["/NLTK_URL/comtrans.zip", "/NLTK_URL/wordnet.zip"]
    nltk_server.files = dict.fromkeys(paths, create_zip(NLTK_FILES))
    check_nltk_corpora()
    assert nltk_server.requests == paths


@pytest.mark.parametrize("has_wrong_content", [False, True])
def test_the_mirror_supplies_both_corpora_when_nltk_fails(nltk_server, has_wrong_content):
    if has_wrong_content:
        nltk_server.files["/NLTK_URL/comtrans.zip"] = create_zip(dict.fromkeys(NLTK_FILES, b"x"))
    check_nltk_corpora()
    assert nltk_server.requests == ["/NLTK_URL/comtrans.zip", NLTK_MIRROR]


def test_the_remedy_for_two_failed_sources_works(nltk_server, tmp_path):
    nltk_server.files, directory = {}, tmp_path / "nltk_data/corpora"
    with pytest.raises(InputError, match=f"HTTP 404.*HTTP 404.* unpack it into {directory}"):
        read_comtrans()
    with zipfile.ZipFile(io.BytesIO(create_zip(NLTK_FILES))) as archive:
        archive.extractall(directory)
    check_nltk_corpora()


def test_europarl_refuses_another_language_before_downloading(nltk_server):
    with pytest.raises(InputError, match="no target_lang 'es'"):
        read_comtrans("es")
    assert not nltk_server.requests


@pytest.mark.parametrize("name", ["en_core_web_sm", "fr_core_news_md"])
def test_spacys_model_is_downloaded_once_and_its_hash_is_checked(
    server, empty_home, monkeypatch, name
):
    package = f"spacy-model-{name}-3.8.0-pyhd8ed1ab_0"
    files = {f"site-packages/{name}/{name}-3.8.0/config.cfg": b"[nlp]"}
    archive = create_zip({f"pkg-{package}.tar.zst": create_tar(files, "zst")})
    server.files[f"/conda/noarch/{package}.conda"] = archive
    with pytest.raises(InputError, match=f"expected {spacy_model.MODEL_HASHES[name]}"):
        spacy_model.fetch_model(name)
    monkeypatch.setitem(spacy_model.MODEL_HASHES, name, hash_bytes(archive))
    for _ in range(2):
        assert (spacy_model.fetch_model(name) / "config.cfg").read_text() == "[nlp]"
    assert len(server.requests) == ATTEMPTS + 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("europarl", ["corpus comtrans", "model en_core_web_sm", "corpus wordnet"]),
        ("tatoeba-ar", ["Tatoeba.ar-en.en", "model en_core_web_sm", "corpus wordnet"]),
        (
            "europarl-components",
            ["corpus comtrans", "model en_core_web_sm", "corpus wordnet", "corpus treebank"],
        ),
        ("en-tr", ["SETIMES/v2/moses/en-tr.txt.zip", "Stanza's model for 'en'", "corpus wordnet"]),
    ],
)
def test_a_dry_run_lists_its_downloads_and_makes_none(server, empty_home, name, expected):
    result = CliRunner().invoke(app, ["run", name, "--dry-run"])
    lines = [line for line in result.output.splitlines() if line.startswith("Downloads")]
    assert result.exit_code == 0 and not server.requests
    assert all(map(str.endswith, lines, expected, strict=True))


def test_waiting_for_another_download_is_reported(tmp_path, capsys):
    def download_second():
        with lock_download(tmp_path / "lock", "the model"):
            events.append("second")

    events, message, thread = [], "", threading.Thread(target=download_second)
    with lock_download(tmp_path / "lock", "the model"):
        thread.start()
        while thread.is_alive() and not (message := capsys.readouterr().err):
            thread.join(0.01)
        events.append("first")
    thread.join()
    assert events == ["first", "second"]
    assert message.startswith("Waiting for another process, which is downloading the model.")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"en": {"val.en": b"b\r\n", "test.en": b"a\r\n"}, "tr": {"val.tr": b"y\nx\n"}},
            [b"b\na\n", b"y\nx\n"],
        ),
        (
            {
                "en": {
                    "a.zip": create_zip({"verses.txt": b"# note\n1|1|1|a|\n1|1|2|b|\n1|1|3|c|"})
                },
                "fa": {"b.zip": create_zip({"verses.txt": b"1|1|3|z|\n1|1|2| |\n1|1|1|x|"})},
            },
            [b"a\nc\n", b"x\nz\n"],
        ),
    ],
    ids=["lines", "verses"],
)
def test_a_pinned_corpus_is_rebuilt_from_its_files(server, tmp_path, monkeypatch, files, expected):
    digests = {code: {n: hash_bytes(b) for n, b in side.items()} for code, side in files.items()}
    corpus = pinned.PinnedCorpus(pinned.Snapshot("a/b", "c"), "d", digests)
    monkeypatch.setitem(pinned.PINNED_CORPORA, "name", corpus)
    server.files = {f"/a/b/c/d/{n}": body for side in files.values() for n, body in side.items()}
    assert [path.read_bytes() for path in pinned.fetch_pinned_corpus("name", tmp_path)] == expected
