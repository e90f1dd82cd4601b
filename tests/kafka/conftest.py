import pytest

from tests.servers.kafka import running_kafka
from tests.servers.site import Site


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with running_kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def site(broker, tmp_path):
    site = Site(tmp_path, broker.address)
    yield site
    site.close()
