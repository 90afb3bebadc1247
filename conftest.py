"""Names that the examples in docstrings and docs take for granted."""

import pandas as pd
import pytest

import pandas_chimerge as cm


@pytest.fixture(autouse=True)
def _example_names(doctest_namespace):
    doctest_namespace.update(cm=cm, pd=pd)
