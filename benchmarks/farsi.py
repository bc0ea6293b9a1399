"""The baseline's BLEU on the two Farsi corpora, which alone decides the one that is studied."""

from pathlib import Path

from peers import create_argument_parser
from validity import compute_bleu_samples

from drm_core import Study


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--cache", type=Path)
    options = parser.parse_args()
    for name in ("mixed-enfa", "bible-enfa"):
        directory = options.data / "parallel" / name
        study = Study.load(
            source=directory / "corpus.en.gz",
            target=directory / "corpus.fa.gz",
            parser="spacy",
            tune_size=1000,
            test_size=1000,
            held_out_max_length=20,
            cache_dir=options.cache,
        )
        print(f"{name}: {compute_bleu_samples(study, ['baseline'])[0, :, 0].mean():.2f}")


if __name__ == "__main__":
    main()
