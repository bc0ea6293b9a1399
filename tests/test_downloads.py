"""The bundled studies' downloads, from a server on loopback."""

import hashlib
import io
import random
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from drm_core import InputError, QualityStudy, Study
from drm_core.io import downloads, nltk_data
from drm_core.io.downloads import download_file
from drm_core.nlp.corpus import opus
from drm_core.nlp.corpus.comtrans import read_comtrans
from drm_core.nlp.estimation import public_data
from drm_core.nlp.estimation.synthetic import generate_quality_demo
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
def server(monkeypatch):
    """Every download URL points at this server."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.failures = {}, [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(downloads, "RETRY_DELAYS", [0] * (ATTEMPTS - 1))
        monkeypatch.setattr(opus, "SERVER", server.url)
        monkeypatch.setattr(public_data, "SEQUOIA_SHA256", None)
        for module, names in {
            public_data: ("WMT13", "GUM", "SEQUOIA", "MLQE_PE"),
            nltk_data: ("NLTK_URL", "MIRROR_URL"),
            spacy_model: ("URL",),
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


def test_the_quality_studys_data_is_gathered_from_four_downloads(server, tmp_path):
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
        "/GUM": create_zip(
            {"g/const/GUM_news_a.ptb": treebanks[1], "g/const/GUM_reddit_a.ptb": "("}
        ),
        "/SEQUOIA": "\n".join(treebanks[0][:100]).encode(),
        "/OPUS-News-Commentary/v16/moses/en-fr.txt.zip": create_zip(
            {"N.en-fr.fr": parallel.source, "N.en-fr.en": parallel.target}
        ),
    }
    study = QualityStudy.load("qe-fr-en", cache_dir=tmp_path, jobs=1)
    assert study.treebanks[["language", "train"]].to_numpy().tolist() == [["fr", 80], ["en", 800]]
    assert study.segments["label"][1::2].min() == pytest.approx(1)
    assert study.segments["label"][0::2].mean() < 0.8
    assert study.features["seen_words"].mean() > 0.99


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
    server.files["/MIRROR_URL"] = mirror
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
    assert nltk_server.requests == ["/NLTK_URL/comtrans.zip", "/MIRROR_URL"]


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


def test_spacys_model_is_downloaded_once_and_its_hash_is_checked(server, empty_home, monkeypatch):
    files = {"site-packages/en_core_web_sm/en_core_web_sm-3.8.0/config.cfg": b"[nlp]"}
    member = "pkg-spacy-model-en_core_web_sm-3.8.0-pyhd8ed1ab_0.tar.zst"
    server.files["/URL"] = create_zip({member: create_tar(files, "zst")})
    with pytest.raises(InputError, match=f"expected {spacy_model.SHA256}"):
        spacy_model.fetch_default_model()
    monkeypatch.setattr(spacy_model, "SHA256", hash_bytes(server.files["/URL"]))
    for _ in range(2):
        assert (spacy_model.fetch_default_model() / "config.cfg").read_text() == "[nlp]"
    assert len(server.requests) == ATTEMPTS + 1
