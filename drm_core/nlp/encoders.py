"""Locating, downloading and loading a pretrained Hugging Face encoder."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from drm_core.io.downloads import check_download_allowed
from drm_core.utils.devices import check_device
from drm_core.utils.errors import InputError

# Weights in safetensors only, and no Python files: loading a model runs none of its code.
_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_MAX_TIMEOUT_SECONDS = 3600


def locate_encoder(name: str, parameter: str = "encoder") -> Path:
    """Return the directory `name`, or else download the model NAME or NAME@REVISION once."""
    if not find_spec("transformers"):
        raise InputError(
            f"`{parameter}` needs the optional extra `neural`. Install it: pip install transformers"
        )
    directory = Path(name).expanduser()
    if not directory.is_dir():
        directory = _download_encoder(name, parameter)
    if not _is_complete(directory):
        raise InputError(f"`{parameter}` {name} must have a config.json and .safetensors weights.")
    return directory.resolve()


def pin_encoder(name: str) -> str:
    """Return NAME@COMMIT for a Hugging Face model, and a directory's path unchanged."""
    if Path(name).expanduser().is_dir():
        return name
    return (
        f"{name.partition('@')[0]}@{locate_encoder(name).name}"  # a snapshot has its commit's name
    )


def _is_complete(directory: Path) -> bool:
    return (directory / "config.json").is_file() and any(directory.glob("*.safetensors"))


def _download_encoder(name: str, parameter: str) -> Path:
    from huggingface_hub import constants, snapshot_download

    # The HTTP client overflows beyond 24 days, and this variable overrides the argument.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_TIMEOUT_SECONDS)
    repository, _, revision = name.partition("@")
    options: dict[str, Any] = {
        "allow_patterns": _MODEL_FILES,
        "ignore_patterns": ["*/*"],
        "revision": revision or None,
    }
    try:
        directory = Path(snapshot_download(repository, local_files_only=True, **options))
        patterns = ("tokenizer.json", "vocab.*", "*.model")  # a download may have been interrupted
        if _is_complete(directory) and any(any(directory.glob(each)) for each in patterns):
            return directory
    except OSError, ValueError:
        pass
    check_download_allowed(f"the model {name} from Hugging Face")
    try:
        return Path(snapshot_download(repository, **options))
    except Exception as error:  # its HTTP clients share no base class
        raise InputError(
            f"`{parameter}` {name} is not a directory, and could not be downloaded from Hugging "
            f"Face ({type(error).__name__}). Check the name, or copy the model here and give its "
            "path."
        ) from error


@cache
def load_encoder(
    directory: Path, device: str, layer_count: int, parameter: str = "encoder"
) -> tuple[Any, Any]:
    """Return the tokenizer, and the model with its lowest `layer_count` layers."""
    import torch
    from safetensors import SafetensorError
    from transformers import AutoConfig, AutoModel, AutoTokenizer
    from transformers.utils import logging

    torch.set_num_threads(1)
    check_device(device)
    logging.set_verbosity_error()  # it would list the weights of the layers that are not loaded
    logging.disable_progress_bar()
    try:
        config = AutoConfig.from_pretrained(directory, trust_remote_code=False)
        if config.is_encoder_decoder:
            raise ValueError("it is an encoder-decoder model")
        config.num_hidden_layers = min(layer_count, config.num_hidden_layers)
        model, loading_report = AutoModel.from_pretrained(
            directory,
            config=config,
            dtype=torch.float32,
            use_safetensors=True,
            ignore_mismatched_sizes=True,  # reported below
            output_loading_info=True,
            trust_remote_code=False,
        )
        # Byte-level tokenisers, such as RoBERTa's, need a space before a word that is given alone.
        tokeniser = AutoTokenizer.from_pretrained(
            directory, add_prefix_space=True, trust_remote_code=False
        )
        _check_weights(loading_report)
        _check_tokeniser(tokeniser, model.get_input_embeddings().num_embeddings)
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"`{parameter}` {directory} cannot be used: {reason}.") from None
    return tokeniser, model.eval().to(device)


def _check_weights(loading_report: dict[str, Any]) -> None:
    """transformers fills missing and mismatched weights with random values."""
    names = {
        *loading_report["missing_keys"],
        *(row[0] for row in loading_report["mismatched_keys"]),
    }
    if names := {name for name in names if not name.startswith("pooler.")}:  # which is not used
        raise ValueError(
            f"its weights do not match config.json: {len(names)} are missing or have another "
            f"shape, such as {min(names)}. Copy both from the same model"
        )


def _check_tokeniser(tokeniser: Any, embedding_count: int) -> None:
    """Without its files, transformers builds a tokenizer that maps every word to [UNK]."""
    if not tokeniser.get_vocab().keys() - tokeniser.get_added_vocab().keys():
        raise ValueError("it has no tokenizer. Add the model's tokenizer.json")
    if len(tokeniser) > embedding_count:
        raise ValueError(
            f"its tokenizer has {len(tokeniser):,} tokens, but its weights have "
            f"{embedding_count:,} embeddings. Copy both from the same model"
        )
