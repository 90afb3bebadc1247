import pytest

from tests.exports.engines import ENGINES

SERVERS = [pytest.param(name, marks=pytest.mark.servers) for name in ("postgres", "spark")]


@pytest.fixture(scope="module", params=["sqlite", "sqlalchemy", "duckdb", *SERVERS])
def engine(request):
    with ENGINES[request.param]() as engine:
        yield engine
