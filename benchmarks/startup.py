"""What a new process pays: imports, compiling once, and loading the compiled code."""

import os
import subprocess
import sys
import tempfile
from functools import partial

from benchmarks.common import header, once, row, shown, side_by_side

IRIS = "import pandas_chimerge as cm; cm.datasets.load_iris().chimerge.fit(label='species'{})"
LARGE = "from benchmarks.common import *; default_fit(generated(10_000))"


def main():
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPYCACHEPREFIX": cache}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def process(script):
            return partial(
                subprocess.run, [sys.executable, "-c", script], env=environment, check=True
            )

        # Write the bytecode that an install would have, without compiling any kernel.
        process(IRIS.format("") + "; import numba; numba.njit(lambda: 0)()")()
        first_ever = once(process(LARGE))
        scripts = {
            "`import pandas`": "import pandas",
            "import and fit iris, `max_intervals=6`": IRIS.format(", max_intervals=6"),
            "import and fit iris, default options": IRIS.format(""),
            "10,000 rows, loading the compiled code": LARGE,
        }
        durations = side_by_side(*map(process, scripts.values()), budget=25)

    header("new process", "time", "against `import pandas`")
    works = [*scripts, "10,000 rows, first time ever, compiling"]
    for work, duration in zip(works, [*durations, first_ever], strict=True):
        row(work, shown(duration), f"{duration / durations[0]:.2f}x")
