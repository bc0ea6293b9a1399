"""The classifier on a pretrained encoder."""

import json
import re
import shutil

import numpy as np
import pytest
from support import QUICK, locate_or_skip, write_demo_files

from drm_core import InputError, Study, TranslationSystem
from drm_core.nlp import encoders
from drm_core.nlp.reordering.neural import encoder
from drm_core.nlp.reordering.neural.classifier import select_vectors
from drm_core.utils.arrays import Ragged

transformers = pytest.importorskip("transformers")
MODEL = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def directory():
    return locate_or_skip(MODEL)


def test_a_huge_timeout_is_capped_and_the_revision_is_pinned(directory, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    pinned = encoders.pin_encoder(MODEL)
    assert constants.HF_HUB_ETAG_TIMEOUT * 1000 < 2**31  # the limit of epoll, in milliseconds
    assert re.fullmatch(f"{MODEL}@[0-9a-f]{{40}}", pinned)
    assert (encoders.locate_encoder(pinned), encoders.pin_encoder(pinned)) == (directory, pinned)
    assert encoders.pin_encoder(str(directory)) == str(directory)


@pytest.fixture(scope="module")
def tiny_encoder(tmp_path_factory):
    directory = tmp_path_factory.mktemp("encoder")
    config = transformers.BertConfig(
        vocab_size=7, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4
    )
    transformers.BertModel(config, add_pooling_layer=False).save_pretrained(directory)
    (directory / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\n")
    assert np.ptp(encoder.encode_sentences(["a", "b"], 9, directory, "cpu").values, axis=0).any()
    return directory


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("vocab.txt", None, "no tokenizer"),
        ("vocab.txt", "\n".join("abcdefgh"), "7 embeddings"),
        ("config.json", {"num_hidden_layers": 2}, "do not match config.json"),
        ("config.json", {"hidden_size": 8}, "do not match config.json"),
        ("model.safetensors", "truncated", "cannot be used"),
    ],
)
def test_an_incomplete_encoder_is_refused(tiny_encoder, tmp_path, name, content, message):
    path = shutil.copytree(tiny_encoder, tmp_path / "encoder") / name
    if isinstance(content, dict):
        content = json.dumps(json.loads(path.read_text()) | content)
    path.unlink()
    if content:
        path.write_text(content)
    with pytest.raises(InputError, match=message):
        encoder.encode_sentences(["a"], 9, path.parent, "cpu")


def test_a_words_vector_is_the_mean_of_its_pieces_in_the_whole_model(directory):
    import torch

    lines = ["", "The unbelievably quagga runs .", "a " * 300, "\u200c a"]
    vectors = encoder.encode_sentences(lines, 200, directory, "cpu")
    assert vectors.lengths.tolist() == [0, 5, 0, 2]
    assert vectors.row(3).any(axis=1).tolist() == [False, True]

    pieces = transformers.AutoTokenizer.from_pretrained(directory)(lines[1], return_tensors="pt")
    with torch.inference_mode():
        output = transformers.AutoModel.from_pretrained(directory)(
            **pieces, output_hidden_states=True
        )
    states = output.hidden_states[encoder.LAYER_COUNT][0].numpy()
    spans = [slice(*pieces.word_to_tokens(word)) for word in range(5)]
    assert max(span.stop - span.start for span in spans) > 1
    expected = [states[span].mean(axis=0) for span in spans]
    np.testing.assert_allclose(vectors.row(1), expected, atol=0.01, rtol=0.002)


def test_vectors_are_selected_across_shards():
    whole = Ragged.from_lengths(np.arange(20.0).reshape(10, 2), [1, 0, 3, 2, 4])
    shards = [whole.take(np.array(rows)) for rows in ([0, 1], [2], [3, 4])]
    lines = np.array([0, 3, 4])
    np.testing.assert_equal(select_vectors(shards, lines), whole.take(lines))


def test_a_missing_model_or_device_is_explained(directory, tmp_path):
    with pytest.raises(InputError, match=r"must have a config\.json"):
        Study.load("demo", encoder=str(tmp_path), cache_dir=tmp_path).check_inputs()
    with pytest.raises(InputError, match="cannot use `device` cuda:99"):
        encoder.encode_sentences(["a"], 9, directory, "cuda:99")


def test_the_neural_system_learns_and_translates_after_saving(
    directory, tmp_path, cache_dir, no_senses
):
    files = write_demo_files(tmp_path, 0, 600) | write_demo_files(tmp_path, 600, 680, "test_")
    parameters = {"systems": ["rich", "neural"], "check_corpus": False, "jobs": 1}
    study = Study.load(**files | QUICK | no_senses | parameters, encoder=MODEL, cache_dir=cache_dir)
    scores = study.classifiers.set_index("system")
    assert scores.loc["neural", "accuracy"] > scores.loc["rich", "accuracy"] - 0.02
    assert scores.loc["neural", "log_loss"] != scores.loc["rich", "log_loss"]
    assert scores.loc["neural", "training_pairs"] == scores.loc["rich", "training_pairs"]

    study.system("neural").save(tmp_path / "saved")
    system = TranslationSystem.load(tmp_path / "saved", encoder=directory)
    source = files["test_source"].read_text().splitlines()
    translations = system.translate(source, tokenized=True, trees=files["test_trees"])
    assert translations == study.translations("neural")
