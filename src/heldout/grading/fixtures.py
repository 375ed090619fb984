"""The fixtures and markers that graders use. Every pytest run loads this, so it imports little."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

from heldout.grading.markers import MARKERS

if TYPE_CHECKING:
    from heldout.grading.compare import Compare
    from heldout.grading.remote import Conversation, Namespace

# The student's and the reference's. `heldout grade` puts them on an item before it runs.
CONVERSATIONS = pytest.StashKey["tuple[Conversation, Conversation]"]()
# Under plain pytest, the config holds a function that does so when a fixture first asks.
START_CONVERSATIONS = pytest.StashKey[Callable[[pytest.Item], None]]()


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)


@pytest.fixture
def student(request: pytest.FixtureRequest) -> Namespace:
    """The student's notebook: its functions, classes and variables."""
    from heldout.grading.remote import Namespace

    return Namespace(_conversations(request.node)[0])


@pytest.fixture
def reference(request: pytest.FixtureRequest) -> Namespace:
    """The instructor's notebook: its functions, classes and variables."""
    from heldout.grading.remote import Namespace

    return Namespace(_conversations(request.node)[1])


@pytest.fixture
def compare(student: Namespace, reference: Namespace) -> Compare:
    """Checks the student's results against the reference's."""
    from heldout.grading.compare import Compare

    return Compare(student, reference)


def _conversations(item: pytest.Item) -> tuple[Conversation, Conversation]:
    if CONVERSATIONS not in item.stash:
        item.config.stash[START_CONVERSATIONS](item)
    return item.stash[CONVERSATIONS]
