import re
from pathlib import Path

import pytest

from tests.exports.engines import spark_session, to_arrow


@pytest.mark.servers
def test_the_recipe_in_the_docs_equals_a_fit_in_memory(credit):
    page = (Path(__file__).parents[2] / "docs" / "large-data.md").read_text(encoding="utf-8")
    recipe = re.search(r"## Spark.*?```python\n(.*?)```", page, re.DOTALL)[1]
    names = {"spark": spark_session()}
    names["spark"].createDataFrame(to_arrow(credit)).createOrReplaceTempView("loans")
    exec(recipe, names)

    columns = list(names["results"])
    in_memory = credit.chimerge.fit("Status", columns=columns, min_frequency=0.05)
    for column, result in names["results"].items():
        assert repr(result[column]) == repr(in_memory[column])
    expected = in_memory.transform(credit, "woe")[columns]
    assert [list(row) for row in names["scored"].collect()] == expected.to_numpy().tolist()
