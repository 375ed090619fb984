"""The hooks and fixtures that pytest loads. They load in every run, so they import little."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from heldout.grading.markers import MARKERS, forbidden_in
from heldout.model.errors import HeldoutError

if TYPE_CHECKING:
    from heldout.grading.compare import Compare
    from heldout.grading.remote import Conversation, Namespace
    from heldout.grading.standalone import Standalone

# The student's and the reference's. `heldout grade` puts them on an item before it runs.
CONVERSATIONS = pytest.StashKey["tuple[Conversation, Conversation]"]()
_STANDALONE: pytest.StashKey[dict[Path, Standalone]] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("heldout").addoption(
        "--notebook",
        type=lambda text: Path(text).absolute(),
        metavar="FILE",
        help="grade this notebook, confined, in place of the instructor's solution",
    )


def pytest_configure(config: pytest.Config) -> None:
    for marker in MARKERS:
        config.addinivalue_line("markers", marker)
    config.stash[_STANDALONE] = {}
    if any("graders" in Path(arg.split("::")[0]).absolute().parts for arg in config.args):
        # Two assignments may both have a test_ex01.py.
        config.option.importmode = "importlib"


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
        from heldout.grading.remote import Conversation
        from heldout.grading.standalone import Standalone, assignment_folder

        config, known = item.config, item.config.stash[_STANDALONE]
        try:
            if (folder := assignment_folder(item.path)) not in known:
                config.add_cleanup((stack := ExitStack()).close)
                known[folder] = Standalone(folder, config.getoption("notebook"), stack)
            student, reference = known[folder].sides(item)
        except (HeldoutError, OSError) as error:
            pytest.exit(str(error), returncode=pytest.ExitCode.USAGE_ERROR)
        item.stash[CONVERSATIONS] = (
            Conversation(student, folder.parent, forbidden_in(item)),
            Conversation(reference, folder.parent),
        )
    return item.stash[CONVERSATIONS]
