"""The headings and definitions that the tables of all reports share."""

from drm_core.reporting.tables import Column

COLUMNS: dict[str, Column | str] = {
    "intrinsic": "Component metric",
    "extrinsic": "System metric",
    "rho": Column("Measured ρ", decimals=2),
    "true_rho": Column("ρ without noise (95 % interval)", 2, interval=("rho_low", "rho_high")),
    "ceiling": Column("Noise ceiling", decimals=2),
    "median": Column("Resampled median (95 % range)", interval=("low", "high")),
    "none_percent": Column("Resamples without one (%)", decimals=0),
    "slope": Column("Slope (95 % interval)", interval=("slope_low", "slope_high")),
    "top_slope": Column(
        "Slope among the best (95 % interval)", interval=("top_slope_low", "top_slope_high")
    ),
    "top_p": "p among the best",
    "trend_slope": Column(
        "Slope with the trend (95 % interval)", interval=("trend_slope_low", "trend_slope_high")
    ),
    "noise_ceiling": Column("Noise ceiling", decimals=2),
    "r_squared": Column("R²", decimals=2),
    "lack_of_fit_p": "Lack-of-fit p",
    "pearson_r": Column("Pearson's r", decimals=3),
    "r_gap": Column("Below the best (95 % interval)", 3, interval=("r_gap_low", "r_gap_high")),
    "number": "No.",
    "p_holm": "p (Holm)",
    "test_size": "Test sentences",
    "run_count": "Runs",
    "min_difference": "Smallest detectable difference",
    "min_gain": Column(
        "Smallest detectable gain (95 % interval)", interval=("min_gain_low", "min_gain_high")
    ),
    "room": "Left to gain",
    "exceeds_room": "Out of reach",
    "exceeds_span": "Beyond the measured range",
}

TERMS = {
    "95 % interval": "The range of values that the data are consistent with, given their noise.",
    "p": "How often noise alone would give so large a result. Below 0.05 it is called significant.",
    "Slope": (
        "The change in the system's score for each unit of the component's score or, on a log "
        "scale, for each doubling of it."
    ),
    "Power": "The fraction of experiments of a given size that find a real gain significant.",
    "Spearman's ρ": "The correlation of two rankings: 1 if they agree, -1 if they are opposite.",
    "Noise ceiling": "The correlation that a perfect predictor would reach with scores this noisy.",
    "Threshold": (
        "The largest gain in the component, between any two systems, that failed to improve the "
        "system. A relative gain is in percent of the score of the system with the better "
        "component, not in points."
    ),
}
