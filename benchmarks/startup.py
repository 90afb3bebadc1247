"""What a new process pays: imports, compiling once, and loading the compiled code."""

import os
import subprocess
import sys
import tempfile

from benchmarks.common import header, row, seconds, shown

IRIS = "import pandas_chimerge as cm; cm.datasets.load_iris().chimerge.fit(label='species'{})"
LARGE = "from benchmarks.common import *; fit(generated(10_000){})"


def main():
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPYCACHEPREFIX": cache}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)

        def run(script, budget=6):
            command = [sys.executable, "-c", script]
            return seconds(lambda: subprocess.run(command, env=environment, check=True), budget)

        # Write the bytecode that an install would have, without compiling any kernel.
        run(IRIS.format("") + "; import numba; numba.njit(lambda: 0)()", 1e-9)
        baseline = run("import pandas")
        header("new process", "time", "against `import pandas`")
        for work, duration in (
            ("`import pandas`", baseline),
            ("import and fit iris, `max_intervals=6`", run(IRIS.format(", max_intervals=6"))),
            ("import and fit iris, default options", run(IRIS.format(""))),
            ("10,000 rows, first time ever (compiles)", run(LARGE.format(""), 1e-9)),
            ("10,000 rows, compiled code cached", run(LARGE.format(""))),
        ):
            row(work, shown(duration), f"{duration / baseline:.2f}x")
