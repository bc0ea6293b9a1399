"""Extracting, scoring and filtering the grammar for the tuning and test sets, against Moses."""

from functools import partial

from peers import create_argument_parser, format_speedup, get_entr_parameters, measure_cpu_time

from drm_core import Study
from drm_core.nlp.translation.grammar.extraction import extract_grammar


def main():
    data = create_argument_parser(__doc__).parse_args().data
    links = data / "moses/tatoeba-entr/train.align"
    studies = {
        "en-tr, Moses's links": (Study.load(**get_entr_parameters(data), alignment=links), 134),
        "en-de, our links": (Study.load("europarl"), 461),
    }
    for name, (study, moses_seconds) in studies.items():
        corpus, links = study.corpus, study.runner.get(study.pipeline.links["train"])
        held_out = [corpus.tune.source, corpus.test.source]
        # Moses keeps every rule of a source side, and so does this.
        seconds, grammar = measure_cpu_time(
            partial(extract_grammar, *corpus.train[:2], links, held_out), 2
        )
        print(
            f"{name}: {len(grammar.log_scores):,} rules; {format_speedup(seconds, moses_seconds)}"
        )


if __name__ == "__main__":
    main()
