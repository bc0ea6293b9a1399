"""What a quality-estimation study measured: its data, terms, methods and column headings."""

from collections.abc import Mapping

import pandas as pd

from drm_core.experiment.metrics import get_label
from drm_core.io.languages import get_language_name
from drm_core.nlp.estimation.catalogue import HIGH, LOW, MEAN, RANDOM, RANDOM_NO_WORDS, WMT
from drm_core.reporting.tables import Column
from drm_core.statistics.predictions import RESAMPLES
from drm_core.systems.quality_estimation.inputs import QualityInputs

COLUMNS: dict[str, Column | str] = {
    "name_part": "Part of a name",
    "evidence": "What the system sees",
    "label_mean": "Mean label",
    "label_sd": "Standard deviation",
    "train": "Training",
    "dev": "Development",
    "train_size": "Training trees",
    "f1": Column("F1", decimals=1),
    "dev_f1": Column("Development F1", decimals=1),
    "paper_f1": Column("The paper's F1", decimals=1),
    "failed_segments": "Segments not parsed",
    "rmse": Column("RMSE", decimals=4),
    "pearson_r": Column("Pearson's r", decimals=3, interval=("pearson_r_low", "pearson_r_high")),
    "spearman_rho": Column("Spearman's ρ", decimals=3),
    "kendall_tau": Column("Kendall's τ", decimals=3),
    "paper_pearson_r": Column("The paper's r", decimals=3),
    "system_a": "System A",
    "system_b": "System B",
    "difference": Column("A minus B", signed=True, interval=("low", "high")),
    "p": "p, uncorrected",
    "p_holm": "p, Holm-corrected",
    "difference_p": "p, difference test",
    "extrinsic": "Score",
    "slope": Column("Change per F1 point", 5, signed=True, interval=("slope_low", "slope_high")),
    "rho": Column("Spearman's ρ", decimals=2),
}
EQUIVALENCE_COLUMNS = COLUMNS | {"p": "p, equivalence test"}
SIDE_NAMES = {"source": "source sentences", "target": "translations"}
_LABEL_CITATIONS = {"bleu": "papineni2002", "ter": "snover2006", "chrf": "popovic2015"}
_PARSER_NAMES = {"spacy": "spaCy", "stanza": "Stanza"}


def format_data_name(inputs: QualityInputs) -> str:
    if inputs.is_synthetic("segments"):
        return "A synthetic language pair, which shows the method and nothing about real languages"
    pair = " to ".join(map(get_language_name, inputs.settings.languages))
    return f"{inputs.get_name('segments')}, {pair}"


def describe_label(inputs: QualityInputs) -> str:
    if "reference" in inputs.segments.table:
        return f"sentence {get_label(inputs.segments.label)}"
    return (
        "human score (z_mean)"
        if inputs.segments.label == "z_mean"
        else f"score `{inputs.segments.label}`"
    )


def describe_evaluation(inputs: QualityInputs, splits: pd.DataFrame) -> str:
    counts = splits.set_index("split")["segments"]
    unit = "document" if inputs.has_documents else "source sentence"
    if inputs.settings.is_cross_validated:
        return f"{counts.sum():,} translations, by {len(counts)}-fold cross-validation by {unit}"
    origin = "the official split" if inputs.settings.split == "official" else f"split by {unit}"
    return (
        f"{counts['test']:,} translations, after training on {counts['train']:,} and tuning on "
        f"{counts['dev']:,} ({origin})"
    )


def _format_training_share(splits: pd.DataFrame) -> str:
    shares = 1 - splits["segments"] / splits["segments"].sum()
    bounds = dict.fromkeys(f"{100 * share:.0f}" for share in (shares.min(), shares.max()))
    return f"{' to '.join(bounds)} % of the segments"


def describe_splits(inputs: QualityInputs, splits: pd.DataFrame) -> str:
    if inputs.settings.is_cross_validated:
        return (
            "The segments are divided into folds, and each fold is the test set once. Its system "
            "is tuned and trained on the other folds, which hold "
            f"{_format_training_share(splits)}. No unit is divided between folds."
        )
    text = (
        "A system learns on the training segments, is tuned on the development segments, and is "
        "scored on the test segments."
    )
    if inputs.settings.split == "official":
        return f"{text} A segment is excluded if its source sentence recurs in a later split."
    return f"{text} No unit is divided between them."


def _describe_interval_scope(inputs: QualityInputs) -> str:
    if inputs.settings.is_cross_validated:
        return "The intervals allow for both other training and other test segments."
    return (
        "The intervals are about these trained systems: they allow for other test segments, but "
        "not for other training segments."
    )


def tabulate_name_parts(inputs: QualityInputs) -> pd.DataFrame:
    """Explain each part of a name that the study's systems have."""
    forms = inputs.forms
    parts = {
        "length": "The lengths of the source sentence and the translation",
        "words": "Which words occur, in no order",
    }
    if any("C" in available for available in forms.values()):
        parts["C"] = "Constituency trees, which group words into phrases"
    if any("D" in available for available in forms.values()):
        parts["D"] = "Dependency trees, which link each word to its head"
    parts |= {side[0].upper(): f"Trees of the {SIDE_NAMES[side]}" for side in forms}
    if inputs.trained_sides:
        parts["H, L, SM1"] = (
            "Trees from the accurate (high), the weak (low) or the one-cycle parser"
        )
    else:
        parts["H"] = "Parsed trees"
    parts[f"{WMT}, B"] = "The baseline's features, which use no syntax"
    if inputs.settings.score_columns:
        parts["scores"] = "The scores that came with the segments"
    parts[f"{RANDOM}, {RANDOM_NO_WORDS}"] = "Trees drawn at random, with the words or without them"
    parts[MEAN] = "Nothing: it always predicts the mean score"
    return pd.DataFrame({"name_part": list(parts), "evidence": list(parts.values())})


def describe_setting(inputs: QualityInputs, splits: pd.DataFrame, parsers: pd.DataFrame) -> str:
    text = (
        f"Quality estimation predicts a machine translation's {describe_label(inputs)} without "
        "seeing a reference translation. Pearson's r is the correlation of the predictions with "
        f"the true scores, from 0 (useless) to 1 (perfect). It was measured on "
        f"{describe_evaluation(inputs, splits)}. {_describe_interval_scope(inputs)}"
    )
    if inputs.trained_sides:
        f1 = parsers.dropna(subset="role").set_index(["side", "role"])["f1"]
        scores = " and ".join(
            f"{f1[side, HIGH]:.0f} against {f1[side, LOW]:.0f} for the {SIDE_NAMES[side]}"
            for side in inputs.trained_sides
        )
        text += f" The accurate and the weak parser score {scores} (F1, out of 100)."
    return text


def describe_trees(inputs: QualityInputs, treebanks: pd.DataFrame) -> str:
    sentences, counts = [], treebanks.set_index("side")["train"]
    for side, name in SIDE_NAMES.items():
        parameter = f"{side}_treebank"
        if side in inputs.trained_sides:
            treebank, count = inputs.get_name(parameter), counts[side]
            sentences.append(
                f"Parsers for the {name} learn from up to {count:,} trees ({treebank})."
            )
            if parameter in inputs.bundled and treebank == "GUM":
                sentences.append("GUM's trees are a parser's output, so F1 on them is optimistic.")
            if "D" not in inputs.forms[side]:
                sentences.append("There are no head rules for them, so no dependency trees.")
        elif parser := getattr(inputs.settings, f"{side}_parser"):
            sentences.append(f"The {name} have dependency trees from {_PARSER_NAMES[parser]}.")
        elif side in inputs.forms:
            sentences.append(
                f"The {name} have the dependency trees in {inputs.get_name(f'{side}_trees')}."
            )
        else:
            sentences.append(
                f"The {name} have no trees, so their words are left out of the controls too."
            )
    return " ".join(sentences)


def describe_baseline(inputs: QualityInputs, feature_count: int) -> str:
    if inputs.has_input("source"):
        return (
            "The baseline has the 17 features of the WMT 2012 shared task, such as lengths and "
            f"language-model scores (parallel text: {inputs.get_name('source')})."
        )
    return (
        f"There is no parallel text, so the baseline has only the {feature_count} of the "
        "WMT 2012 shared task's 17 features that need none: lengths, repetition and punctuation."
    )


def define_terms(inputs: QualityInputs, sentences: Mapping[str, str]) -> dict[str, str]:
    terms = {
        "The paper": "Kaljahi et al. (2013), which predicted sentence BLEU from syntax trees and "
        "found that the parser's accuracy made little difference.",
        "Trees": "A constituency tree groups words into phrases, and a dependency tree links each "
        f"word to its head. {sentences['trees']}",
        "F1": "A parser's accuracy: how well its phrases match a treebank's, from 0 to 100.",
        "Controls": "Systems without syntax. They know only the sentences' lengths, which words "
        "occur, or both.",
        "Baseline": sentences["baseline"],
        "95 % interval": "The range of values that the data supports. If it includes 0, the "
        "difference may be none, and its ends bound how large the difference could be.",
        "p": "The probability of a difference this large if there were none. Holm's correction "
        "allows for the number of comparisons made. The intervals are uncorrected, and so are the "
        "answer's comparisons, which were fixed before the run.",
    }
    if not inputs.trained_sides:
        del terms["F1"]
    return terms


def _describe_validation(inputs: QualityInputs, splits: pd.DataFrame) -> str:
    if inputs.settings.is_cross_validated:
        return (
            f"Each fold was predicted from all the others ({_format_training_share(splits)}), with "
            "hyperparameters chosen by RMSE within them. Intervals and tests use Student's t with "
            f"{inputs.settings.folds - 1} degrees of freedom, and standard errors from a jackknife "
            "that deletes one fold, refits every system with fixed hyperparameters and repeats the "
            "cross-validation."
        )
    units = "documents" if inputs.has_documents else "source sentences"
    return (
        "Hyperparameters were chosen by RMSE on development data. Intervals and tests use "
        f"Student's t with standard errors from {RESAMPLES:,} paired bootstrap samples "
        f"[@koehn2004] of whole {units}."
    )


def describe_methods(
    inputs: QualityInputs, splits: pd.DataFrame, sentences: Mapping[str, str]
) -> str:
    label = describe_label(inputs).replace("`", "")
    if "reference" in inputs.segments.table:
        if inputs.segments.label in _LABEL_CITATIONS:
            label += f" [@{_LABEL_CITATIONS[inputs.segments.label]}; @post2018]"
        if inputs.segments.label != "chrf":
            smoothing = ", add-one smoothing" if inputs.segments.label == "bleu" else ""
            label += f" (cased, tokeniser {inputs.label_tokenizer}{smoothing})"
    trees = sentences["trees"]
    if inputs.trained_sides:
        trees += (
            f" Parsers are latent-annotation PCFGs [@petrov2006] with {inputs.settings.cycles} "
            "split-merge cycles, trained on nested halves of the treebank."
        )
    return (
        f"Following an earlier study [@kaljahi2013], we used drm [@drm] to predict each "
        f"translation's {label} by support vector regression on sums of normalised subset-tree "
        f"kernels [@collins2002] with decay 0.4. {trees} "
        "The controls use an RBF kernel over sentence lengths and the cosine of word counts. "
        f"{sentences['baseline']} We tested on {describe_evaluation(inputs, splits)}. "
        f"{_describe_validation(inputs, splits)} {_describe_interval_scope(inputs)}"
    )
