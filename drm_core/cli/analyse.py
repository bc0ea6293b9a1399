"""`drm analyse`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from drm_core.cli.console import Overwrite, exit_on_error, run_and_print


def _create_option(description: str, metavar: str = "COL") -> Any:
    return typer.Option(metavar=metavar, help=description, show_default=False)


def analyse_table(
    table: Annotated[
        str,
        typer.Argument(help="A CSV, TSV, Excel, Parquet, JSON or JSON Lines file, or `example`."),
    ],
    extrinsic: Annotated[
        list[str],
        _create_option("The system's score; with --reference, paths to its translations."),
    ],
    intrinsic: Annotated[
        list[str] | None,
        _create_option(
            "The component's score. Without it, systems are compared with the baseline."
        ),
    ] = None,
    system: Annotated[str | None, _create_option("The systems' names. Default: system.")] = None,
    seed: Annotated[str | None, _create_option("Each system's runs. Default: seed.")] = None,
    step: Annotated[str | None, _create_option("The checkpoints of a run.")] = None,
    segment: Annotated[
        str | None, _create_option("The test segments, if a row scores one.")
    ] = None,
    document: Annotated[
        str | None, _create_option("The segments' documents, which are resampled whole.")
    ] = None,
    group: Annotated[
        str | None, _create_option("Compare systems only within these groups.")
    ] = None,
    scale: Annotated[
        str, typer.Option(metavar="auto|linear|log", help="The intrinsic score's scale in the fit.")
    ] = "auto",
    lower_is_better: Annotated[list[str] | None, _create_option("Lower values are better.")] = None,
    higher_is_better: Annotated[
        list[str] | None, _create_option("Higher values are better.")
    ] = None,
    label: Annotated[
        list[str] | None, _create_option("A score's name in the report.", "COL=NAME")
    ] = None,
    unit: Annotated[
        list[str] | None, _create_option("A score's unit in the report.", "COL=UNIT")
    ] = None,
    gain: Annotated[
        float | None,
        _create_option(
            "How many seeds and test items detect this gain in the system's score?", "G"
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, _create_option("Read the table without this column.")
    ] = None,
    exclude: Annotated[list[str] | None, _create_option("Leave out this system.", "NAME")] = None,
    keep: Annotated[
        list[str] | None, _create_option("Keep this system, whatever its name suggests.", "NAME")
    ] = None,
    baseline: Annotated[
        str | None,
        _create_option("The system to compare with. Default: `baseline`, or the first.", "NAME"),
    ] = None,
    reference: Annotated[
        list[Path] | None, _create_option("Score translations against this file.", "FILE")
    ] = None,
    metric: Annotated[
        list[str] | None,
        _create_option(
            "With --reference; also bertscore or module:function. Default: bleu, ter, chrf.", "NAME"
        ),
    ] = None,
    source: Annotated[
        Path | None, _create_option("The source text, for a metric that reads it.", "FILE")
    ] = None,
    bertscore_model: Annotated[str | None, _create_option("BERTScore's encoder.", "NAME")] = None,
    bertscore_layer: Annotated[int | None, _create_option("Its layer. Default: 9.", "N")] = None,
    device: Annotated[str, typer.Option(help="The PyTorch device of neural metrics.")] = "cpu",
    tokenized: Annotated[
        bool, typer.Option("--tokenized", help="Score the text as tokenised, in lower case.")
    ] = False,
    language: Annotated[
        str | None, _create_option("With --reference: the translations' language.", "TAG")
    ] = None,
    bleu_tokenizer: Annotated[
        str | None, _create_option("sacreBLEU's tokeniser. Default: the language's.", "NAME")
    ] = None,
    absolute: Annotated[
        bool, typer.Option("--absolute", help="Thresholds in the table's units, not in percent.")
    ] = False,
    encoding: Annotated[str, typer.Option(help="The files' encoding.")] = "utf-8",
    out: Annotated[
        Path | None, _create_option("Where to write. Default: outputs/TABLE.", "DIR")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Say what a better component score is worth, or which systems beat the baseline."""
    arguments = {
        name: value for name, value in locals().items() if name not in ("out", "overwrite")
    }

    from drm_core.studies.results_table import ResultsTable

    with exit_on_error():
        results = ResultsTable(**arguments)
        run_and_print(results, out or Path("outputs", results.default_name), overwrite)
