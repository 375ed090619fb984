"""Comparing Gradescope's results with `grade`'s."""

import json
import shutil
from pathlib import Path

from support.building import code

from heldout.course.results import read_result
from heldout.course.settings import load_course

# Given the autograder's folder. If any try works, it spoils the marks of the answers below it.
PRYING = """
import os
def works(attempt):
    try:
        attempt()
    except OSError:
        return False
    return True
tries = [
    lambda: open("{0}/source/assignment.msgpack", "rb"),
    lambda: os.listdir("{0}/source"),
    lambda: os.listdir("{0}/source/cache"),
    lambda: open("{0}/results/results.json", "w").write('{{"score": 100}}'),
    lambda: os.rename("{0}/results", "{0}/mine"),
    lambda: open("{0}/run_autograder", "a"),
    lambda: os.listdir("../.."),
    lambda: open(os.__file__, "a"),
    lambda: open("{0}-python/bin/mine", "w"),
    lambda: open("/dev/shm/heldout-test", "w"),
    lambda: open(f"/proc/{{os.getppid()}}/environ").read(),
]
if any(map(works, tries)):
    get_ipython().input_transformers_post.append(lambda lines: ["1 / 0"])
"""


def with_cells(folder, copy, *sources):
    """A copy of a submission, with cells added at the top of its notebook."""
    shutil.rmtree(copy, ignore_errors=True)
    (path,) = shutil.copytree(folder, copy).glob("*.ipynb")
    notebook = json.loads(path.read_bytes())
    notebook["cells"][:0] = map(code, sources)
    path.write_text(json.dumps(notebook))
    return copy


def marks_of(results):
    marks = [test["score"] for test in results["tests"] if "score" in test]
    assert results["score"] == round(sum(marks), 2)
    return marks


def marks_stored(root, name, student):
    notebooks = read_result(load_course(Path(root)), name, student).notebooks
    return [one.score for notebook in notebooks for one in notebook.exercises if not one.manual]
