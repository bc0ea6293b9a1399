"""The `drm` command. Each command imports what it needs, so that `--help` is quick."""

import typer

from drm_core.cli.analyse import analyse_table
from drm_core.cli.cache import manage_cache
from drm_core.cli.compare import compare_runs
from drm_core.cli.console import prepare_process
from drm_core.cli.copy import copy_files
from drm_core.cli.decode import decode_input
from drm_core.cli.parameters import list_parameters
from drm_core.cli.preorder import preorder_corpus
from drm_core.cli.run import RunCommand, run_studies
from drm_core.cli.translate import translate_input

app = typer.Typer(
    help="Does a better component give a better system, and how much better must it be?",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(prepare_process)
app.command("run", cls=RunCommand)(run_studies)
app.command("analyse")(analyse_table)
app.command("translate", cls=RunCommand)(translate_input)
app.command("preorder", cls=RunCommand)(preorder_corpus)
app.command("decode")(decode_input)
app.command("compare")(compare_runs)
app.command("copy")(copy_files)
app.command("cache")(manage_cache)
app.command("parameters")(list_parameters)
