"""The subset-tree kernel of 3,000 trees against KeLP's, from their bracketed text."""

import numpy as np
from peers import create_argument_parser, format_speedup, measure_cpu_time

from drm_core.io.text import read_lines
from drm_core.nlp.estimation.tree_kernel import add_lower_triangle, index_trees

KELP_S, KELP_SUM = 46.9, 38_800_620


def compute_gram(trees):
    gram = np.zeros((len(trees), len(trees)), np.float32)
    add_lower_triangle(index_trees(trees), gram, False)
    return gram


def main():
    trees = read_lines(
        create_argument_parser(__doc__).parse_args().data / "scorers/tree-kernel/trees.mrg.gz"
    )
    seconds, gram = measure_cpu_time(lambda: compute_gram(trees))
    print(format_speedup(seconds, KELP_S))
    print(f"The lower triangle sums to {gram.sum(dtype=float):,.0f}, and KeLP's to {KELP_SUM:,}.")


if __name__ == "__main__":
    main()
