"""Progress in a log file and in a notebook."""

import sys
import time
from pathlib import Path
from types import SimpleNamespace

from rlcanon.training import display
from rlcanon.training.display import Display, Overview, latest_report

HEAD = "steps,episodes,seconds,steps_per_second,return\r\n"


def test_a_log_has_plain_lines_that_grow_rarer(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    clock = SimpleNamespace(monotonic=lambda: second)
    monkeypatch.setattr(display, "time", clock)
    with Display(True) as shown:
        for second in range(1, 3601):
            shown.show(second / 3600, 10 * second, -1.5, 10)
    lines = capsys.readouterr().err.splitlines()
    assert 60 < len(lines) < 100
    assert lines[1] == "  0%  60 steps  return -1.5  10 steps/s  0:59:54 left"
    assert lines[-1] == "100%  36,000 steps  return -1.5  10 steps/s"
    assert "\x1b" not in "".join(lines)


def test_a_notebook_has_one_bar_and_needs_no_widgets(monkeypatch):
    drawn = []

    def begin(bar, display_id):
        return SimpleNamespace(update=lambda bar: drawn.append(bar._repr_mimebundle_([], [])))

    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=begin))
    with Display(True) as shown:
        shown.show(0.5, 100, None, 10)
        shown.show(1, 200, 7, 10)
    assert "50%" in drawn[0]["text/plain"] and "200 steps  return 7" in drawn[1]["text/plain"]


def test_only_a_whole_row_of_metrics_is_read():
    assert latest_report(Path()) == {}
    Path("metrics.csv").write_text(HEAD + "10,", newline="")
    assert latest_report(Path()) == {}
    Path("metrics.csv").write_text(HEAD + "10,1,6,1,\r\n" * 2000 + "20,2,30,1,\r\n3", newline="")
    row = latest_report(Path())
    assert (row["steps"], row["minutes"], "return" in row) == (20, 0.5, False)


def test_an_overview_follows_a_run_in_another_process(capsys):
    Path("metrics.csv").write_text(HEAD + "500,1,6,1,-3\r\n", newline="")
    with Overview(True, ("steps", 1000), 4, ended=1) as shown, shown.following("seed 1", Path()):
        for _ in range(600):
            if said := capsys.readouterr().err:
                break
            time.sleep(0.05)
    assert said == " 38%  1 of 4 runs  seed 1: 500 steps, return -3\n"
