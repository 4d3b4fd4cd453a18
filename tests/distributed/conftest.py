import pytest
from clusters import local_client, task_count, wait_until


@pytest.fixture(scope="session")
def shared_client():
    """Starting workers costs more than most tests do."""
    with local_client(2) as client:
        yield client


@pytest.fixture
def client(shared_client):
    """Every test also shows that it leaves nothing on the cluster."""
    yield shared_client
    wait_until(lambda: task_count(shared_client) == 0)
