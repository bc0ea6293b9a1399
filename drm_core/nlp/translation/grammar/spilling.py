"""Partition and merge more records than fit in memory, through temporary files."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from drm_core.nlp.translation.grammar.rules import Grammar
from drm_core.utils.arrays import Array, Ragged
from drm_core.utils.containers import group_records
from drm_core.utils.garbage_collection import release_free_memory
from drm_core.utils.jit import kernel

_MAX_FILES = 16  # each is deleted once it is read, which frees space for the next stage's


def partition_records(
    batches: Iterable[tuple[Array, Array]],
    dtype: np.dtype,
    partition_count: int,
    temporary_directory: Path | None,
) -> Iterator[Array]:
    """Yield partitions by ascending range of hashes. Each keeps its records' input order.

    A batch is an array of records and an array of their hashes.
    """
    groups = np.array_split(np.arange(partition_count), min(partition_count, _MAX_FILES))
    with ExitStack() as stack:
        files = [
            stack.enter_context(tempfile.TemporaryFile(dir=temporary_directory)) for _ in groups
        ]
        # For each file and batch, the file offset of the batch's records in each partition.
        file_offsets: list[list[Array]] = [[] for _ in groups]
        for batch in batches:
            records, starts = _group_by_hash(*batch, partition_count)
            for group, file, batch_offsets in zip(groups, files, file_offsets, strict=True):
                bounds = starts[group[0] : group[-1] + 2]
                batch_offsets.append(file.tell() + (bounds - bounds[0]) * dtype.itemsize)
                file.write(records[bounds[0] : bounds[-1]].data)
        for group, file, batch_offsets in zip(groups, files, file_offsets, strict=True):
            for index in range(len(group)):
                buffer = bytearray()
                for offsets in batch_offsets:
                    file.seek(offsets[index])
                    buffer += file.read(offsets[index + 1] - offsets[index])
                yield np.frombuffer(buffer, dtype)
            file.close()


@kernel
def _group_by_hash(records: Array, hashes: Array, partition_count: int) -> Ragged:
    partitions = np.empty(len(records), np.int32)
    for index in range(len(records)):
        high_bits = hashes[index] >> np.uint64(40)  # the hash tables downstream use the low bits
        partitions[index] = high_bits * np.uint64(partition_count) >> np.uint64(24)
    return group_records(records, partitions, partition_count)


def merge_grammars(grammars: Iterable[Grammar], temporary_directory: Path | None) -> Grammar:
    """Concatenate one or more grammars with disjoint source sides.

    The result is allocated only after `grammars` is exhausted, and a generator has freed its data.
    """
    with ExitStack() as stack:
        files = [
            stack.enter_context(tempfile.TemporaryFile(dir=temporary_directory)) for _ in range(7)
        ]
        for sources, first_rule, targets, links, log_scores in grammars:
            lengths = sources.lengths, np.diff(first_rule), targets.lengths
            arrays = *lengths, sources.values, targets.values, links, log_scores
            for file, array in zip(files, arrays, strict=True):
                file.write(array.tobytes())
        release_free_memory()
        merged: list[Array] = []
        for file, array in zip(files, arrays, strict=True):
            file.seek(0)
            values = np.fromfile(file, array.dtype).reshape(-1, *array.shape[1:])
            is_lengths = len(merged) < len(lengths)
            merged.append(np.cumulative_sum(values, include_initial=True) if is_lengths else values)
    source_starts, first_rule, target_starts, source_symbols, target_symbols, *columns = merged
    sources, targets = Ragged(source_symbols, source_starts), Ragged(target_symbols, target_starts)
    return Grammar(sources, first_rule, targets, *columns)
