import signal
import sys
import threading

import pytest

from pandas_chimerge._support import threads
from tests.samples import step


@pytest.mark.parametrize(
    ("progress", "is_slow", "is_terminal", "is_shown"),
    [
        ("auto", True, True, True),
        ("auto", False, True, False),
        ("auto", True, False, False),
        (False, True, True, False),
        (True, False, False, True),
    ],
)
def test_when_the_bar_shows(progress, is_slow, is_terminal, is_shown, capsys, monkeypatch):
    monkeypatch.setattr(threads, "_SLOW_AFTER", 0 if is_slow else 1e9)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    step().chimerge.fit("y", progress=progress)
    assert ("1/1" in capsys.readouterr().err) == is_shown


def test_ctrl_c_waits_for_no_column_and_starts_no_more():
    started, finished, release = [], [], threading.Event()

    def job(name):
        started.append(name)
        signal.raise_signal(signal.SIGINT)
        release.wait(30)
        finished.append(name)

    with pytest.raises(KeyboardInterrupt):
        threads.map_columns(job, range(50), n_rows=10**6, n_jobs=1)
    assert (started, finished) == ([0], [])
    release.set()
    for thread in threading.enumerate():
        if thread.name.startswith("chimerge"):
            thread.join()
    assert started == [0]
