"""Tuning schedules compared on pairs taken out of en-tr's training data; the test set is unused."""

from pathlib import Path

import numpy as np
from peers import create_argument_parser, get_entr_parameters
from validity import compute_bleu_samples, format_mean

from drm_core import Study
from drm_core.io.text import read_lines

SYSTEMS = ["baseline", "hd-both", "dd-lex-quarter", "dd-both"]
DEVELOPMENT_PAIRS = 4000
NAMES = "shared_rounds", "system_rounds", "tuning_pop_limit"
SLOW = 0, 10, 400
SCHEDULES = [SLOW, (2, 3, 100), (2, 3, 200)]


def write_development_set(data, directory):
    """The study with training pairs in place of its test set. They are removed from training."""
    parameters = get_entr_parameters(data)
    sides = {side: read_lines(Path(parameters[side])) for side in ("source", "target")}
    rows = np.random.default_rng(0).permutation(len(sides["source"]))[:DEVELOPMENT_PAIRS]
    directory.mkdir(parents=True, exist_ok=True)
    for side, lines in sides.items():
        path = directory / f"development.{side}"
        path.write_text("".join(f"{lines[row]}\n" for row in rows), encoding="utf-8")
        parameters[f"test_{side}"] = str(path)
    return parameters


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--runs", type=int, default=3, help="tuning runs")
    options = parser.parse_args()
    common = write_development_set(options.data, options.cache.absolute())
    common |= {"cache_dir": options.cache, "tuning_runs": options.runs}
    gains = {}
    for schedule in SCHEDULES:
        bleu = compute_bleu_samples(
            Study.load(**common, **dict(zip(NAMES, schedule, strict=True))), SYSTEMS
        )
        gains[schedule] = (bleu[1:] - bleu[0]).mean(axis=0)
        print(schedule, f"baseline {bleu[0, :, 0].mean():.2f}, gain", format_mean(gains[schedule]))
    for schedule, gain in gains.items():
        print(schedule, "less slow tuning's gain:", format_mean(gain - gains[SLOW]))


if __name__ == "__main__":
    main()
