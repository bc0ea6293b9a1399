"""Time `drm translate` and a typed sentence, with a system trained on Tatoeba English-Turkish."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import yaml
from peers import create_argument_parser

from drm_core import Study, TranslationSystem
from drm_core.io.text import read_lines

SENTENCE_COUNT = 1000


def measure_command(label, *arguments, text=""):
    def get_child_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = get_child_seconds()
    command = [Path(sys.executable).parent / "drm", "translate", *arguments]
    output = subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True)
    assert output.stdout.count("\n") == text.count("\n")
    print(f"{label}: {get_child_seconds() - start:.1f} CPU s", flush=True)


def main():
    parser = create_argument_parser(__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="empty, to time the first use")
    options = parser.parse_args()
    corpus = options.data / "parallel/tatoeba-entr"
    news = read_lines(options.data / "parallel/news-entr/corpus.en.gz")
    unseen = [line for line in news if 11 <= len(line.split()) <= 13]
    files = {"source": corpus / "corpus.en.gz", "target": corpus / "corpus.tr.gz"}
    study = Study.load(
        **files, parser="spacy", systems=["rich"], tuning_runs=1, cache_dir=options.cache
    )
    study.compute()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        (directory / "params.yml").write_text(yaml.safe_dump(study.parameters), "utf-8")

        sentences = "".join(f"{line}\n" for line in unseen[:SENTENCE_COUNT])
        measure_command("From the run, first use", directory, text=sentences)
        study.system("rich").save(directory / "saved")
        measure_command("From a saved system", directory / "saved", text=sentences)
        system, seconds = TranslationSystem.load(directory / "saved"), []
        for line in unseen[:16]:
            start = time.process_time()
            system.translate(line)
            seconds.append(time.process_time() - start)
        print(f"First typed sentence: {seconds[0]:.2f} CPU s")
        print(f"Further ones: median {median(seconds[1:]):.3f}, maximum {max(seconds[1:]):.3f}")


if __name__ == "__main__":
    main()
