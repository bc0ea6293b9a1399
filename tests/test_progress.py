import io
import sys
from types import SimpleNamespace

import pytest

from drm_core.pipeline import progress
from drm_core.pipeline.progress import Progress


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(progress, "monotonic", lambda: clock.seconds)
    return clock


def simulate_tasks(tracker, clock, stage, task_count, task_seconds):
    """Two workers run the tasks."""
    for _ in range(task_count):
        tracker.show([stage])
        clock.seconds += task_seconds / 2
        tracker.advance(stage, task_seconds)


def test_the_estimate_follows_the_measured_speed_and_the_workers(clock):
    tracker = Progress({"parsing": 100, "tuning": 3}, {"parsing": 100, "tuning": 300})
    simulate_tasks(tracker, clock, "parsing", 100, 2)  # half as fast as expected
    assert tracker.estimate_seconds_left() == (pytest.approx(300, rel=0.15), True)
    simulate_tasks(tracker, clock, "tuning", 1, 100)
    assert tracker.estimate_seconds_left() == (pytest.approx(100), True)


def test_a_log_has_few_lines_and_a_bound_while_a_stage_is_unmeasured(clock, capsys):
    with Progress({"parsing": 600, "tuning": 60}) as tracker:
        simulate_tasks(tracker, clock, "parsing", 600, 2)
        simulate_tasks(tracker, clock, "tuning", 60, 20)
    lines = capsys.readouterr().err.splitlines()
    assert lines[0] == "2 s elapsed, at least 10 min left: parsing 2/600"
    assert "about" in lines[-2]
    assert lines[-1] == "Finished 2 stages in 20 min."
    assert len(lines) < 20


def test_short_work_shows_nothing(clock, capsys):
    with Progress({"parsing": 2}) as tracker:
        simulate_tasks(tracker, clock, "parsing", 2, 1)
    assert capsys.readouterr() == ("", "")


def test_a_terminal_gets_one_line(clock, monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    with Progress({"parsing": 600}) as tracker:
        simulate_tasks(tracker, clock, "parsing", 600, 2)
    assert "about 5 min left: parsing 300/600" in terminal.getvalue()
    assert terminal.getvalue().count("\n") == 1


def test_a_notebook_gets_one_display_that_is_cleared_and_no_error_stream(
    clock, monkeypatch, capsys
):
    displays, updates = [], []

    def display(data, **_):
        displays.append(data)
        return SimpleNamespace(update=lambda data, **_: updates.append(data))

    monkeypatch.setattr("IPython.display.display", display)
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(kernel=True))
    with Progress({"parsing": 10}) as tracker:
        simulate_tasks(tracker, clock, "parsing", 10, 2)
    assert displays == [{"text/plain": "2 s elapsed, about 8 s left: parsing 2/10"}]
    assert (len(updates), updates[-1], capsys.readouterr().err) == (8, {}, "")
