"""The headings and number formats of the reordering study's tables."""

from drm_core.reporting import columns as shared
from drm_core.reporting.tables import Column

_GAIN_INTERVAL = ("gain_low", "gain_high")

COLUMNS: dict[str, Column | str] = shared.COLUMNS | {
    "fraction": Column("Training data (%)", decimals=3, scale=100),
    "accuracy": Column("Accuracy (%)", decimals=1, scale=100),
    "macro_f1": Column("Macro-F1 (%)", decimals=1, scale=100),
    "majority_accuracy": Column("Commoner order (%)", decimals=1, scale=100),
    "log_loss": Column("Log-loss", decimals=3),
    "bleu_gain": Column("BLEU gain (95 % interval)", signed=True, interval=_GAIN_INTERVAL),
    "gain_over_constant": Column(
        "BLEU gain over constant (95 % interval)", signed=True, interval=_GAIN_INTERVAL
    ),
    "gain_p": "p",
    "tuning_bleu": "BLEU on the tuning set",
    "intrinsic": "Classifier score",
    "extrinsic": "Translation score",
    "slope": Column("Slope (95 % interval)", decimals=3, interval=("slope_low", "slope_high")),
    "search_error_percent": Column("Sentences that the wider search changes (%)", decimals=1),
    "bleu_loss": "Estimated BLEU lost",
    "mean": Column("Mean", marks="p_holm"),
    "s_sel": "SD over test sets",
    "s_opt": "SD over tuning runs",
    "unseen_percent": Column("Unseen in training (%)", decimals=1),
    "swap_percent": Column("Swapped (%)", decimals=1),
    "monotone_percent": Column("Monotone (%)", decimals=1),
    "swap": "Swapped",
    "rho_macro_f1": "ρ of macro-F1",
    "rho_accuracy": "ρ of accuracy",
}
