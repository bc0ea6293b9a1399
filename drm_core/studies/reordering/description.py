"""How a report describes the experiment: its data, its terms and its method."""

import pandas as pd

from drm_core.experiment.metrics import get_label
from drm_core.experiment.result import ExperimentResult
from drm_core.nlp.corpus.splitting import Corpus
from drm_core.nlp.reordering.catalogue import TABLE_4
from drm_core.nlp.reordering.curve import BOTH_PAIR_TYPES, CURVE_CONSTANT, CURVE_ORACLE
from drm_core.reporting.columns import TERMS
from drm_core.studies.reordering.families import Families
from drm_core.studies.reordering.names import format_language_pair, get_corpus_name
from drm_core.studies.reordering.settings import Settings

TITLE = "Does a better reordering classifier give better translations?"
_DECODERS = {
    "hiero": "hierarchical phrase-based system [@chiang2005]",
    "phrase": "phrase-based system [@koehn2003] with lexicalised reordering",
}
_ALIGNERS = {
    "ibm1": "IBM model 1",
    "fast_align": "fast_align",
    "hmm": "the HMM model",
    "ibm4": "IBM model 4",
    "eflomal": "eflomal [@ostling2016]",
}
_SHARED_SEARCH = (
    " A system's tuning rounds and further runs rescored the chart of its first search."
)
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
    "Tuning run": "One search for the weights of a system's features, on sentences held out for "
    "that. Each system is tuned for itself. Every further run redraws the classifier's training "
    "sample and the tuning sentences.",
    "95 % interval": "The range of true values that the data supports. It allows for the choice of "
    "test sentences{tuning}. A slope's interval also allows for the scatter of the points about "
    "its line.",
    "p": TERMS["p"] + " Holm's correction raises p to allow for making many tests.",
    "The paper": "Kazemi et al. (2017), whose experiment this study repeats and extends.",
}


def _has_controls(result: ExperimentResult) -> bool:
    return CURVE_CONSTANT in result.names or CURVE_ORACLE in result.names


def list_terms(settings: Settings, result: ExperimentResult) -> dict[str, str]:
    has_controls = _has_controls(result)
    terms = {term: text for term, text in _TERMS.items() if has_controls or "oracle" not in term}
    tuning = " and for the differences between tuning runs"
    if settings.tuning_runs == 1:
        tuning = ", but not for the noise of tuning, because each system was tuned only once"
    return terms | {"95 % interval": terms["95 % interval"].format(tuning=tuning)}


def format_data_name(settings: Settings) -> str:
    if settings.corpus == "demo":
        return "A synthetic corpus, which shows the method and nothing about real languages"
    return f"{get_corpus_name(settings.model_dump())}, {format_language_pair(settings.languages)}"


def _format_run_count(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def describe_setup(result: ExperimentResult, headline: ExperimentResult | None) -> str:
    """Two or three sentences that define the answer's terms."""
    count = len(headline.effects.systems) if headline else len(result.names) - 1
    score = {
        "accuracy": ", and its accuracy is the percentage of word pairs that it gets right.",
        "macro_f1": ". Nearly all word pairs here have one order, so accuracy says little, and "
        "classifiers are scored by macro-F1, which counts both orders equally, from 0 to 100.",
    }[result.primary[0]]
    return (
        "A reordering classifier predicts whether two source words swap their order in "
        f"translation{score} BLEU scores a translation against a human one, from 0 to 100. "
        "Here one translation system ran "
        f"with {count} classifier{'s' * (count != 1)} in turn, on "
        f"{result.scores['bleu'].segment_count:,} {result.terms.segments}. The baseline has no "
        "classifier."
        + (
            " The constant control knows nothing, and the oracle is perfect."
            if _has_controls(result)
            else ""
        )
    )


def describe_dropped(corpus: Corpus) -> str:
    dropped = corpus.dropped[corpus.dropped["pairs"] > 0]
    counts = [
        f"{row.pairs:,} from the {row.split} set ({row.reason})" for row in dropped.itertuples()
    ]
    return f"Sentence pairs dropped: {', '.join(counts) or 'none'}."


def describe_search(pop_limit: int, search_widths: pd.DataFrame) -> str:
    text = f"The search had a pop limit of {pop_limit:,}"
    if search_widths.empty:
        return f"{text}."
    return (
        f"{text}, chosen on the tuning set, where a ten times wider search adds an estimated "
        f"{search_widths['bleu_loss'].iloc[-1]:.2f} BLEU."
    )


def describe_folding(count: int | None) -> str:
    """`count` is that of the training set's folded prepositions; None if folding is off."""
    if count is None:
        return "Prepositions are words of their own, because `fold_prepositions` is false."
    if not count:
        return "No preposition was folded into a relation, because the trees' labels mark none."
    return (
        f"{count:,} prepositions of the training set are in no pair, because they were folded into "
        "their object's relation."
    )


def _describe_range(headline: ExperimentResult) -> str:
    effects = headline.effects
    count = len(effects.top_systems)
    if count == len(effects.systems):
        return f"{count} classifiers"
    return f"the {count} classifiers with the most data, a range that was fixed beforehand"


def describe_aligner(settings: Settings) -> str:
    return f"{_ALIGNERS[settings.aligner]}, symmetrised by {settings.symmetrisation}"


def describe_corpus(settings: Settings, corpus: Corpus) -> list[str]:
    data_name = "a synthetic corpus" if settings.corpus == "demo" else format_data_name(settings)
    return [
        f"The data ({data_name}) had {corpus.train.source.size:,} training, "
        f"{corpus.tune.source.size:,} tuning and {corpus.test.source.size:,} test sentence pairs, "
        "and no tuning or test source sentence occurred in training.",
    ]


def describe_tuning(settings: Settings, search: str, result: ExperimentResult) -> list[str]:
    """Describe tuning, scoring and the intervals. `search` is from `describe_search`."""
    return [
        f"Each system's weights were tuned {_format_run_count(settings.tuning_runs)} with batch "
        "MIRA [@cherry2012]"
        + (
            "; each further run redrew the classifier's training sample and a bootstrap sample of "
            "the tuning set."
            if settings.tuning_runs > 1
            else "."
        ),
        search + (_SHARED_SEARCH if settings.shares_search else ""),
        "We report BLEU [@papineni2002], TER [@snover2006] and chrF [@popovic2015], as sacreBLEU "
        "[@post2018] defines them, on tokenised and lower-cased text.",
        f"The 95 % intervals come from a paired bootstrap over {result.terms.segments} [@koehn2004]"
        + (
            " and the variance between tuning runs [@clark2011]."
            if settings.tuning_runs > 1
            else ", and do not cover the noise of tuning."
        ),
    ]


def describe_methods(
    settings: Settings, corpus: Corpus, result: ExperimentResult, families: Families, search: str
) -> str:
    """A paragraph for a paper. It cites references.bib. `search` is from `describe_search`."""
    parser = {"spacy": "spaCy", "stanza": "Stanza [@qi2020]"}[settings.parser]
    aligner = describe_aligner(settings)
    decoder = _DECODERS.get(settings.decoder, f"{settings.decoder} system")
    classifiers = []
    if curve := families.get(BOTH_PAIR_TYPES):
        classifiers.append(
            f"a learning curve of {len(curve.effects.systems)} maximum-entropy classifiers, which "
            "differ in their amount of training data"
        )
    if result.has_variants(TABLE_4):
        classifiers.append("the 18 classifiers of the original study")
    sentences = [
        "We used drm [@drm] to measure how the accuracy of a dependency-based reordering "
        "classifier [@kazemi2017] affects translation quality.",
        *describe_corpus(settings, corpus),
        (f"We parsed with {parser}" if settings.has_parser else "Source trees were supplied")
        + (
            ", and word alignments were supplied."
            if settings.alignment
            else f", and words were aligned with {aligner}."
        ),
        f"Each classifier joined a {decoder} with a {settings.lm_order}-gram "
        "language model as additional features.",
        *([f"We trained {', and '.join(classifiers)}."] if classifiers else []),
        *describe_tuning(settings, search, result),
    ]
    if headline := next(iter(families.values()), None):
        sentences.append(
            "The effect is the least-squares slope of BLEU on "
            f"{get_label(result.primary[0])} among {_describe_range(headline)}; its interval also "
            "allows for scatter about the line. The smallest detectable gain is that which a "
            "paired test finds with 80 % power [@card2020]."
        )
    return " ".join(sentences)
