"""PyTorch devices."""

from drm_core.utils.errors import InputError


def check_device(device: str) -> None:
    """Raise InputError unless PyTorch can allocate memory on `device`."""
    import torch

    try:
        torch.empty(1, device=device)
    except (AssertionError, RuntimeError) as error:  # a build without CUDA raises the former
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"PyTorch cannot use `device` {device}: {reason}. Set `device` to cpu."
        ) from None
