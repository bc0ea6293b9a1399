"""The phrase-based baseline's BLEU on the splits and links that Moses was trained on."""

from peers import create_argument_parser, get_entr_parameters

from drm_core import Study

MOSES_BLEU = 28.57


def main():
    data = create_argument_parser(__doc__).parse_args().data
    links = data.absolute() / "moses/tatoeba-entr/train.align"
    study = Study.load(
        **get_entr_parameters(data), alignment=links, decoder="phrase", systems=["baseline"]
    )
    scores = study.systems["bleu"].round(2).tolist()
    print(f"Baseline BLEU by tuning run: {scores}; Moses {MOSES_BLEU}")


if __name__ == "__main__":
    main()
