import pytest

from heldout.sandbox.launcher import Launcher


@pytest.fixture(scope="module")
def launcher():
    with Launcher() as started:
        yield started
