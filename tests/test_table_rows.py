"""What the rows of a results table mean: long tables, steps, groups, documents and duplicates."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import write_lines

from drm_core import InputError, ResultsTable
from drm_core.experiment.table.rows import merge_repeated_rows, read_rows

WIDE = pd.DataFrame(
    {
        "system": [*"abcabc"],
        "lp": ["en-fi"] * 3 + ["en-fr"] * 3,
        "accuracy": [-0.2, 1, 2, 3, 4, 5],
        "bleu": [20, 21.5, 23, 40, 42, 43],
    }
)
PLAIN = WIDE.drop(columns="lp").assign(system=[*"abcdef"])


@cache
def get_default_options():
    return ResultsTable(PLAIN, "accuracy", "bleu").reader.options


def load_rows(table, intrinsic="accuracy", extrinsic="bleu", **values):
    """Return the keys and scores in one DataFrame, and the notes."""
    update = {"intrinsic": [intrinsic] if intrinsic else [], "extrinsic": [extrinsic]}
    rows = merge_repeated_rows(
        read_rows(table, get_default_options().model_copy(update=update | values))
    )
    return rows.keys.join(rows.values).reset_index(drop=True), " ".join(rows.notes)


def test_a_long_table_equals_the_wide_one(tmp_path):
    long = WIDE.melt(["system", "lp"], var_name="Metric", value_name="score")
    long = long.assign(stderr=np.arange(12) / 7, signature=long["Metric"] + "|v1")
    long.iloc[[*range(6), *range(11, 5, -1)]].to_csv(path := tmp_path / "t.csv", index=False)
    pd.testing.assert_frame_equal(load_rows(path, group="lp")[0], load_rows(WIDE, group="lp")[0])
    assert sorted(load_rows(path, None, group="lp")[0]["bleu"]) == WIDE["bleu"].tolist()
    with pytest.raises(InputError, match="--group"):
        load_rows(path)
    with pytest.raises(InputError, match=r"no metric 'comet' among \['accuracy', 'bleu'\]"):
        load_rows(path, extrinsic="comet")
    with pytest.raises(InputError, match="line 8: score is 'failed'"):
        load_rows(long.astype(str).replace("21.5", "failed"), group="lp")


def test_a_long_table_may_have_unnumbered_runs_and_a_score_in_its_own_column():
    table = WIDE.drop(columns="lp")
    for identifiers in ["system"], ["system", "accuracy"]:
        pd.testing.assert_frame_equal(load_rows(table.melt(identifiers))[0], load_rows(table)[0])


def test_a_long_tables_metrics_are_never_paired_across_systems():
    long = PLAIN.melt("system")
    with pytest.raises(InputError, match="no rows have the same"):
        load_rows(long.iloc[[0, 1, 2, 9, 10, 11]])
    with pytest.raises(InputError, match="no column 'accuracy'"):
        load_rows(long, ignore=["variable"])
    long["split"] = long["variable"].map({"accuracy": "dev", "bleu": "test"})
    pd.testing.assert_frame_equal(load_rows(long, ignore=["split"])[0], load_rows(PLAIN)[0])


def test_mlflows_chart_export(tmp_path):
    table = (
        WIDE.drop(columns="lp").assign(Run=[*"pppqqq"], step=[1, 2, 3] * 2).drop(columns="system")
    )
    entries = table.melt(["Run", "step"], var_name="metric")
    entries = entries.assign(**{"Run ID": entries["Run"] * 4, "timestamp": range(12)})
    entries["value"] = entries["value"].astype(str).str.replace("-", "'-")
    entries.to_csv(path := tmp_path / "chart.csv", index=False, quoting=1)
    expected = load_rows(table, system="Run", step="step")[0]
    pd.testing.assert_frame_equal(load_rows(path)[0], expected)
    assert load_rows(entries.assign(Run="p"))[0]["seed"].tolist() == ["pppp"] * 3 + ["qqqq"] * 3


def test_a_trainers_log_is_one_run_and_its_epochs_are_not_systems(tmp_path):
    log = [
        {"epoch": step // 2, "step": step, **scores}
        for step in range(6)
        for scores in ({"loss": 9}, {"accuracy": step, "bleu": 2 * step})
    ]
    path = write_lines(tmp_path / "state.json", [json.dumps({"epoch": 2, "log_history": log})])
    for table in path, pd.DataFrame(log)[["loss", "epoch", "step", "accuracy", "bleu"]]:
        rows = load_rows(table, step="step")[0]
        assert (rows["system"].nunique(), rows["bleu"].tolist()) == (1, [0, 2, 4, 6, 8, 10])
    for values in {}, {"system": "epoch"}, {"system": "epoch", "step": "step"}:
        with pytest.raises(InputError, match="with --step"):
            load_rows(path, **values)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["250k", "500K", "1M", "1.1m", "2 M", "1.5B"], [25e4, 5e5, 1e6, 11e5, 2e6, 15e8]),
        (["-1", "0", "1e3", "2000", "2500.5", "3000"], [-1, 0, 1e3, 2e3, 2500.5, 3e3]),
        (["500", "1,000", "2,000", "3,000", "4,000", "1,000,000"], [500, 1e3, 2e3, 3e3, 4e3, 1e6]),
        ([f"t5/epoch={n}-step={n}00.ckpt" for n in range(1, 7)], range(100, 700, 100)),
        ([f"checkpoint_1_{n}.pt" for n in range(6)], range(6)),
        (["30s", "5m", "2h", "3h", "4h", "5h"], "line 1: .*another unit"),
        (["500", "1 million", "1", "2", "3", "4"], "line 2: .*another unit"),
    ],
)
def test_steps_are_ordered_by_value(steps, expected):
    table = PLAIN.assign(system="a", step=steps)
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            load_rows(table, step="step")
    else:
        assert load_rows(table, step="step")[0]["step"].tolist() == list(expected)


@pytest.mark.parametrize("template", ["{}/checkpoint-{}", "{}_step{}k", "{}-epoch={}.ckpt"])
def test_checkpoints_are_not_systems(template):
    names = [template.format(run, step) for run in ("m2m", "t5") for step in (1, 2, 10)]
    table = PLAIN.assign(system=names)
    with pytest.raises(InputError, match=r"--step.*--keep"):
        load_rows(table)
    for values in {}, {"system": "system"}:
        rows = load_rows(table, step="system", **values)[0]
        assert rows["system"].tolist() == ["m2m"] * 3 + ["t5"] * 3
        assert (rows["step"] / rows["step"][0]).tolist() == [1, 2, 10] * 2
    assert load_rows(table, keep=names[:1])[0]["system"].tolist() == names


def test_ordinary_names_and_descriptive_columns_are_accepted():
    names = ["a/checkpoint-5", "b/checkpoint-9", "bt-iter1", "bt-iter2", "layers-2", "layers-4"]
    table = PLAIN.assign(system=names, optimiser=["adam", "sgd"] * 3, lp="en-de", dataset=names)
    rows, notes = load_rows(table.assign(layers=[2, 4] * 3))
    assert rows["system"].tolist() == names
    assert "across the values of 'optimiser'" in notes
    assert notes.count("--group") == 1


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("Lang Pair", ["ende", "enfi"]),
        ("x", ["en-de", "eng_Latn-fin_Latn"]),
        ("test_set", [19, 20]),
    ],
)
def test_an_undeclared_group_is_refused(heading, values):
    table = PLAIN.assign(**{heading: values * 3})
    with pytest.raises(InputError, match=f"differ in '{heading}'.*--group.*--ignore"):
        load_rows(table)
    assert load_rows(table, group=heading)[0]["group"].nunique() == 2
    pd.testing.assert_frame_equal(load_rows(table, ignore=[heading])[0], load_rows(PLAIN)[0])


def test_unused_columns_may_hold_any_type():
    table = PLAIN.assign(tags=[["a"], ["b"]] * 3, time=pd.Timestamp(0), note=None, ok=True)
    pd.testing.assert_frame_equal(load_rows(table)[0], load_rows(PLAIN)[0])


def test_documents_are_used_undeclared_and_a_test_sets_domains_are_no_groups():
    table = PLAIN.merge(pd.DataFrame({"id": range(4), "DocID": [*"ppqq"]}), "cross")
    table["domain"] = table["DocID"]
    rows, notes = load_rows(table, system="system", segment="id")
    assert rows["document"].tolist() == table["DocID"].tolist()
    assert "names the documents" in notes
    assert "document" not in load_rows(table, segment="id", ignore=["docid"])[0]


def test_duplicate_rows_are_refused_unless_they_can_be_coincidences():
    for copies in PLAIN, PLAIN[:3]:
        table = pd.concat([PLAIN, copies])
        for variant in table, table.drop(columns="system"):
            with pytest.raises(InputError, match="are duplicates; line 7 repeats line 1"):
                load_rows(variant)
        assert len(load_rows(table.assign(seed=1))[0]) == 6
        assert len(load_rows(table.assign(run=range(len(table))))[0]) == len(table)
    assert "Kept duplicate rows" in load_rows(pd.concat([PLAIN, PLAIN[:1]]))[1]
    items = PLAIN.loc[PLAIN.index.repeat(41)].assign(bleu=np.arange(246) % 2)
    assert len(load_rows(items)[0]) == 246
    with pytest.raises(InputError, match="are duplicates"):
        load_rows(pd.concat([items, items]))


@pytest.mark.parametrize("factors", [[1, 1e98, 1, 1, 1, 1], 1e-200])
def test_magnitudes_that_would_overflow_are_refused(factors):
    with pytest.raises(InputError, match=r"bleu is .*magnitudes must be from 1e-30 to 1e\+30"):
        load_rows(PLAIN.assign(bleu=PLAIN["bleu"] * factors))


def test_the_shared_samples(shared):
    def load_sample(name, *metrics, **values):
        return load_rows(shared / f"inputs/faults-2/table-{name}", *metrics, **values)[0]

    for name, message in {
        "duplicate-rows/no-seed-x2.csv": "duplicates",
        "duplicate-rows/no-system-x3.csv": "duplicates",
        "undeclared-group/results.csv": "--group",
        "checkpoints-as-systems/results.csv": "--step",
        "overflow/cell1e99.csv": "line 6: bleu is '1e99'",
    }.items():
        with pytest.raises(InputError, match=message):
            load_sample(name)
    with pytest.raises(InputError, match="--group"):
        load_sample("language-pairs/results.csv", "bleu", "comet")
    for names, metrics, values in (
        (
            ["long-format/scores.tsv", "language-pairs/results.csv"],
            ["bleu", "comet"],
            {"group": "lp"},
        ),
        (["step-suffix/results.csv", "step-suffix/expected.csv"], ["val_loss"], {"step": "step"}),
    ):
        pd.testing.assert_frame_equal(*(load_sample(name, *metrics, **values) for name in names))
    for name, metrics, count in (
        ("epoch-and-step/metrics.csv", ["val_loss", "val_bleu"], 8),
        ("trainer-state/trainer_state.json", ["eval_loss", "eval_bleu"], 5),
    ):
        rows = load_sample(name, *metrics, step="step")
        assert (rows["system"].nunique(), len(rows)) == (1, count)
    assert load_sample("formatted-numbers/bold.md", "val_loss")["bleu"].max() == 23.6
    assert load_sample("formatted-numbers/thousands.csv", "parameters")["parameters"][3] == 1230.5
    assert "document" in load_sample("documents/results.csv", segment="segment")
