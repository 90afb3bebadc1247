import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas_chimerge as cm


def run(script, **options):
    command = [sys.executable, "-c", "import sys, pandas as pd, pandas_chimerge as cm\n" + script]
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def test_a_small_fit_loads_no_heavy_library():
    script = (
        "repr(cm.datasets.load_iris().chimerge.fit('species'))\n"
        "print({'numba', 'scipy', 'matplotlib', 'tqdm', 'sqlglot'} & set(sys.modules))"
    )
    assert run(script).strip() == "set()"


def test_compiles_where_no_cache_can_be_written(tmp_path):
    package = tmp_path / "pandas_chimerge"
    shutil.copytree(Path(cm.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # A file in place of each cache folder stops even root.
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    blocked = package / "__pycache__"
    names = ["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"]
    script = (
        "table = pd.DataFrame([[9, 1]] * 5000 + [[1, 9]] * 5000)\n"
        "print(cm.fit_table(table).cuts, 'numba' in sys.modules, cm.__file__)"
    )
    output = run(script, cwd=tmp_path, env=os.environ | dict.fromkeys(names, str(blocked)))
    assert output.startswith(f"[5000.0] True {package}")
    assert not list(tmp_path.rglob("*.nbi"))
