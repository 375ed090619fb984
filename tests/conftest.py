import pytest

from heldout.worker.launcher import Launcher


@pytest.fixture(scope="module")
def launcher():
    with Launcher() as started:
        yield started
