"""Limits on input, and defaults that the command line and the parameters share."""

from typing import NamedTuple

from drm_core.utils.errors import InputError


class SizeLimit(NamedTuple):
    """The maximum size of a file, after decompression."""

    byte_count: int
    line_count: int

    def check_counts(self, file: object, byte_count: int, line_count: int) -> None:
        if byte_count > self.byte_count or line_count > self.line_count:
            raise InputError(
                f"{file} is over the limit of {self.byte_count:,} bytes, uncompressed, "
                f"or {self.line_count:,} lines. Use a subset of it."
            )


DEFAULT_POP_LIMITS = {"hiero": 650, "phrase": 400}  # of `drm decode`
MAX_POP_LIMIT = 100_000
MAX_NBEST = 10_000

MAX_FILE_BYTES = 4 * 10**9
MAX_LINE_BYTES = 10**6
FILE_LIMIT = SizeLimit(MAX_FILE_BYTES, 50_000_000)  # for a file that is streamed
TEXT_LIMIT = SizeLimit(500 * 10**6, 5_000_000)  # for a file that is loaded into memory
MAX_TOKENS = 200  # per sentence to align, translate or parse: the limit of sil-thot's IBM-4

MAX_TREE_WORDS = 1000  # per treebank tree or segment; above MAX_TOKENS the parse is flat
MAX_TREE_DEPTH = 500
MAX_LABELS = 500  # per treebank, without function tags
MAX_SEGMENTS = 20_000  # the kernel matrix is quadratic in the segment count
