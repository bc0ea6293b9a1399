"""Time the maxEnt solver on two corpus sizes, and beside scikit-learn's solvers."""

import warnings
from pathlib import Path

import numpy as np
from peers import create_argument_parser, measure_cpu_time
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression

from drm_core import Study
from drm_core.nlp.reordering.catalogue import TABLE_4
from drm_core.nlp.reordering.features import build_feature_index, hash_templates
from drm_core.nlp.reordering.logistic import fit_logistic_regression
from drm_core.nlp.reordering.maxent import STANFORD_ALPHA, train_classifier
from drm_core.nlp.reordering.orientation import SWAPPED, UNDEFINED

GROWTH = 11.6
SOLVERS = {"newton-cg": {"tol": 1e-5}, "liblinear": {"dual": True, "tol": 1e-2, "max_iter": 1000}}


def measure_table_4(data):
    """`data` maps each pair type to its pairs and labels."""
    lines = np.arange(data["hd"][0]["sentence"].max() + 1)
    return measure_cpu_time(
        lambda: [train_classifier(*data[s.pair_type], lines, s, 1) for s in TABLE_4.values()], 1
    )[0]


def measure_solvers(pairs, labels):
    """Return each solver's seconds on the training pairs of `dd-both`."""
    hashes = hash_templates(pairs[labels != UNDEFINED], TABLE_4["dd-both"].list_templates())
    (index, indices), targets = build_feature_index(hashes), labels[labels != UNDEFINED] == SWAPPED
    arguments = indices, targets, index.value_count, STANFORD_ALPHA, np.random.default_rng(0)
    seconds = {"drm": measure_cpu_time(lambda: fit_logistic_regression(*arguments), 2)[0]}
    row_starts = np.arange(0, indices.size + 1, indices.shape[1], dtype=np.int32)
    matrix = csr_array((np.ones(indices.size), indices.ravel(), row_starts))
    for name, options in SOLVERS.items():
        model = LogisticRegression(alpha=STANFORD_ALPHA, solver=name, **options)
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about `dual`
            seconds[name] = measure_cpu_time(lambda model=model: model.fit(matrix, targets), 1)[0]
    return seconds


def print_growth(large, with_solvers):
    limit = large["hd"][0]["sentence"].max() / GROWTH
    small = {
        name: (pairs[pairs["sentence"] < limit], labels[pairs["sentence"] < limit])
        for name, (pairs, labels) in large.items()
    }
    before, after = (
        (measure_solvers(*data["dd"]) if with_solvers else {})
        | {"drm, all 18": measure_table_4(data)}
        for data in (small, large)
    )
    print(f"Pairs: {len(small['hd'][0]):,} and {len(large['hd'][0]):,} head-dep")
    for name, seconds in before.items():
        print(
            f"{name}: {seconds:.2f} and {after[name]:.2f} CPU s, {after[name] / seconds:.1f} times"
        )


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--study", type=Path, help="time only the 18 classifiers, on this study")
    options = parser.parse_args()
    corpus = options.data / "parallel/tatoeba-entr"
    tatoeba = {"source": corpus / "corpus.en.gz", "target": corpus / "corpus.tr.gz"}
    study = (
        Study.load(options.study)
        if options.study
        else Study.load(**tatoeba, parser="spacy", cache_dir=options.cache)
    )
    outputs = {
        name: [study.pipeline.plan_pairs("train", name), study.pipeline.plan_labels("train", name)]
        for name in ("hd", "dd")
    }
    print_growth(study.runner.get(outputs), with_solvers=not options.study)


if __name__ == "__main__":
    main()
