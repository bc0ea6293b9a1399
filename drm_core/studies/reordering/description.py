"""How a report describes the experiment: its data, its terms and its method."""

from drm_core.corpus.splitting import Corpus
from drm_core.reordering.catalogue import TABLE_4
from drm_core.reordering.curve import BOTH_PAIR_TYPES
from drm_core.reporting.effect_tables import TERMS
from drm_core.reporting.labels import get_label
from drm_core.studies.reordering.findings import choose_intrinsic
from drm_core.studies.reordering.names import format_language_pair, get_corpus_name
from drm_core.studies.reordering.study import Study

TITLE = "Does a better reordering classifier give better translations?"
_DECODERS = {
    "hiero": "hierarchical phrase-based system [@chiang2005]",
    "phrase": "phrase-based system [@koehn2003] with lexicalised reordering",
}
_TERMS = {
    "Pair type": "A classifier judges pairs of source words from a dependency tree. A head-dep "
    "(`hd`) pair is a word and one of its dependents. A dep-dep (`dd`) pair is two dependents of "
    "one word. `hd+dd` is both types.",
    "Point": "One percentage point: an accuracy of 85 % is one point better than 84 %.",
    "Other classifier scores": "Macro-F1 is the mean F1 of the two orders, monotone (kept) and "
    "swapped. Log-loss scores the predicted probabilities, and lower is better.",
    "Other translation scores": "TER counts the edits that turn a translation into the reference, "
    "and lower is better. chrF measures their overlap in characters.",
    "Baseline": "The same translation system without a classifier.",
    "Constant control and oracle": "The constant control gives all pairs of a type the same "
    "probability, so it knows nothing. The oracle reads the answer from the reference translation, "
    "so it stands for a perfect classifier.",
    "Tuning run": "One search for the weights of the system's features. Each run gives slightly "
    "different weights, so tuning is repeated.",
    "95 % interval": "The range of true values that the data supports. It allows for the choice of "
    "test sentences and for the differences between tuning runs. A slope's interval also allows "
    "for the scatter of the points about its line.",
    "p": TERMS["p"] + " Holm's correction raises p to allow for making many tests.",
    "The paper": "Kazemi et al. (2017), whose experiment this study repeats and extends.",
}


def list_terms(study: Study) -> dict[str, str]:
    has_controls = not study.controls.empty
    return {term: text for term, text in _TERMS.items() if has_controls or "oracle" not in term}


def format_data_name(study: Study) -> str:
    settings = study.settings
    if settings.corpus == "demo":
        return "A synthetic corpus, which shows the method and nothing about real languages"
    return f"{get_corpus_name(study.parameters)}, {format_language_pair(settings.languages)}"


def _format_run_count(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def describe_setup(study: Study) -> str:
    """Two or three sentences that define the answer's terms."""
    count, has_controls = len(study.plan.predictors), not study.controls.empty
    for effects in study.family_effects.values():
        count = len(effects.systems)
        break
    score = {
        "accuracy": ", and its accuracy is the percentage of word pairs that it gets right.",
        "macro_f1": ". Nearly all word pairs here have one order, so accuracy says little, and "
        "classifiers are scored by macro-F1, which counts both orders equally, from 0 to 100.",
    }[choose_intrinsic(study)]
    return (
        "A reordering classifier predicts whether two source words swap their order in "
        f"translation{score} BLEU scores a translation against a human one, from 0 to 100. "
        "Here one translation system ran "
        f"with {count} classifier{'s' * (count != 1)} in turn, on "
        f"{study.corpus.test.source.size:,} test sentences. The baseline has no classifier."
        + (" The constant control knows nothing, and the oracle is perfect." * has_controls)
    )


def describe_dropped(corpus: Corpus) -> str:
    dropped = corpus.dropped[corpus.dropped["pairs"] > 0]
    counts = [
        f"{row.pairs:,} from the {row.split} set ({row.reason})" for row in dropped.itertuples()
    ]
    return f"Sentence pairs dropped: {', '.join(counts) or 'none'}."


def describe_methods(study: Study) -> str:
    """A paragraph for a paper. It cites references.bib."""
    settings, corpus = study.settings, study.corpus
    parser = {"spacy": "spaCy", "stanza": "Stanza [@qi2020]"}[settings.parser]
    aligner = {"eflomal": "eflomal [@ostling2016]", "ibm4": "IBM model 4"}[settings.aligner]
    data_name = "a synthetic corpus" if settings.corpus == "demo" else format_data_name(study)
    decoder = _DECODERS.get(settings.decoder, f"{settings.decoder} system")
    classifiers = []
    if curve := study.family_effects.get(BOTH_PAIR_TYPES):
        classifiers.append(
            f"a learning curve of {len(curve.systems)} maximum-entropy classifiers, which differ "
            "in their features and their amount of training data"
        )
    if study.has_systems(TABLE_4):
        classifiers.append("the 18 classifiers of the original study")
    sentences = [
        "We used drm [@drm] to measure how the accuracy of a dependency-based reordering "
        "classifier [@kazemi2017] affects translation quality.",
        f"The data ({data_name}) had {corpus.train.source.size:,} training, "
        f"{corpus.tune.source.size:,} tuning and {corpus.test.source.size:,} test sentence pairs, "
        "and no tuning or test source sentence occurred in training.",
        ("Source trees were supplied" if study.data.given_trees else f"We parsed with {parser}")
        + (
            ", and word alignments were supplied."
            if settings.alignment
            else f", and words were aligned with {aligner}."
        ),
        f"Each classifier joined a {decoder} with a {settings.lm_order}-gram "
        "language model as additional features.",
        *([f"We trained {', and '.join(classifiers)}."] if classifiers else []),
        f"Weights were tuned {_format_run_count(settings.tuning_runs)} with batch MIRA "
        "[@cherry2012]"
        + (
            "; within a run, the built-in classifiers of a pair type shared "
            "one set of weights, which for the learning curve was the mean of those tuned for its "
            "weakest and its strongest classifier."
            if settings.shared_weights
            else ", separately for each classifier."
        ),
        "We report BLEU [@papineni2002], TER [@snover2006] and chrF [@popovic2015], as sacreBLEU "
        "[@post2018] defines them, on tokenised and lower-cased text.",
        "The 95 % intervals come from a paired bootstrap over test sentences [@koehn2004]"
        + (
            " and the variance between tuning runs [@clark2011]."
            if settings.tuning_runs > 1
            else ", and do not cover the noise of tuning."
        ),
    ]
    if study.family_effects:
        sentences.append(
            "The effect is the least-squares slope of BLEU on "
            f"{get_label(choose_intrinsic(study))}; its interval also allows for scatter about the "
            "line. The smallest detectable gain is that which a paired test finds with 80 % power "
            "[@card2020]."
        )
    return " ".join(sentences)
