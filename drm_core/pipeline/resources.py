"""The cores and GPUs that tasks need, and their allocation on one machine."""

import os
import shutil
import subprocess
from dataclasses import dataclass

from drm_core.utils.errors import InputError

_THREAD_VARIABLES = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
]


@dataclass(frozen=True)
class Resources:
    cores: int = 1
    gpus: int = 0

    def __post_init__(self) -> None:
        if self.cores < 1 or self.gpus < 0:
            raise InputError(f"`cores` must be at least 1 and `gpus` at least 0, not {self}.")

    def __str__(self) -> str:
        return f"cores={self.cores} gpus={self.gpus}"

    def to_dask_resources(self) -> dict[str, int]:
        """Every worker has one core, so it need not declare it."""
        counts = {"cores": self.cores if self.cores > 1 else 0, "gpus": self.gpus}
        return {name: count for name, count in counts.items() if count}


DEFAULT_RESOURCES = Resources()


def create_environment(core_count: int, gpu_ids: tuple[str, ...] = ()) -> dict[str, str]:
    """Return the variables that restrict a new process to its allocation."""
    environment = dict.fromkeys(_THREAD_VARIABLES, str(core_count))
    if gpu_ids:
        environment["CUDA_VISIBLE_DEVICES"] = ",".join(gpu_ids)
    return environment


def list_gpu_ids() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu_id for gpu_id in visible.split(",") if gpu_id not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    command = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    result = subprocess.run(command, capture_output=True, text=True)
    return [] if result.returncode else result.stdout.split()


class LocalAllocator:
    def __init__(self, core_count: int, requests: set[Resources]) -> None:
        """Raise InputError if one of `requests` exceeds this machine's resources."""
        self._free_core_count = core_count
        self._free_gpu_ids = list_gpu_ids() if any(request.gpus for request in requests) else []
        for request in requests:
            if not self.can_allocate(request):
                raise InputError(
                    f"A task needs {request}, but `jobs` is {core_count} and the number of "
                    f"visible GPUs is {len(list_gpu_ids())}. Lower `cores` or `gpus`, raise "
                    "`jobs`, or set `scheduler` to a cluster with these resources."
                )

    def can_allocate(self, request: Resources) -> bool:
        return request.cores <= self._free_core_count and request.gpus <= len(self._free_gpu_ids)

    def allocate(self, request: Resources) -> tuple[str, ...]:
        """Return the ids of the allocated GPUs."""
        self._free_core_count -= request.cores
        return tuple(self._free_gpu_ids.pop(0) for _ in range(request.gpus))

    def release(self, request: Resources, gpu_ids: tuple[str, ...]) -> None:
        self._free_core_count += request.cores
        self._free_gpu_ids += gpu_ids


class ClusterAllocator:
    """Accepts every request: Dask allocates, and each worker has its own CUDA_VISIBLE_DEVICES."""

    def can_allocate(self, request: Resources) -> bool:
        return True

    def allocate(self, request: Resources) -> tuple[str, ...]:
        return ()

    def release(self, request: Resources, gpu_ids: tuple[str, ...]) -> None:
        pass
