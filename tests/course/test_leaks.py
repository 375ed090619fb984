"""What `release` finds in the other files of an assignment."""

import bz2
import gzip
import html
import io
import json
import lzma
import re
import tarfile
import zipfile

import nbconvert
import nbformat
import pytest
from matplotlib.figure import Figure
from support.building import answer, make_course, notebook, test_cell, written
from support.homework import as_bytes, with_hidden

from heldout.course.assignment import load_assignment
from heldout.course.release import release_files
from heldout.course.settings import load_course
from heldout.model.errors import HeldoutError

SOLUTION = 'sizes = {"größe": len("a\\tb")}\nsmall = [k for k in sizes if 0 < sizes[k] and 9 > 1]'
HIDDEN = "assert sorted(small) == sorted(key for key in sizes if sizes[key] > 0)"
ESSAY = "The **median** isn't moved by a few wild readings, and the mean is moved a lot."
SOURCE = notebook(
    answer("long", SOLUTION),
    test_cell("check", with_hidden("assert small", HIDDEN), 1),
    written("essay", ESSAY, 1),
)
MARKED = "### BEGIN SOLUTION\nx = 1\n### END SOLUTION\n"
RUBRIC = '[[essay]]\npoints = 1\ncomment = "Chooses the median."\n'
GRADERS = {"rubrics.toml": RUBRIC, "held_out.csv": "x,y\n1,2\n", "__init__.py": ""}
TABLE = b"x,y\n" + b"3,4\n" * 1000


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def tarred(name, content):
    buffer, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def word_document(text):
    """Word curls the quotes, and breaks a line into runs wherever it likes."""
    text = text.replace('"', "”").replace("'", "’")
    runs = (html.escape(text[start : start + 7]) for start in range(0, len(text), 7))
    body = "".join(f"<w:r><w:t>{run}</w:t></w:r>" for run in runs)
    return zipped({"word/document.xml": f"<w:document>{body}</w:document>"})


def pdf(text):
    figure, buffer = Figure(figsize=(12, 3)), io.BytesIO()
    figure.text(0, 0.5, text)
    figure.savefig(buffer, format="pdf")
    return buffer.getvalue()


def with_password(archive):
    flags = archive.index(b"PK\x01\x02") + 8
    return archive[:flags] + b"\x01" + archive[flags + 1 :]


def nested(depth):
    return zipped({"inner.zip": nested(depth - 1)}) if depth else TABLE


def release(root, files, safe=()):
    config = f"c.Heldout.safe_to_release = {list(safe)!r}"
    course = load_course(make_course(root, "starter", {"starter": SOURCE}, GRADERS, files, config))
    return release_files(course, load_assignment(course, "starter"))


ENCODINGS = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")
REFUSED = {
    "Archive.zip": (zipped({"a/starter.ipynb": SOURCE}), "a/starter.ipynb in Archive.zip holds"),
    "last_year.zip": (zipped({"x.ipynb": notebook(answer("q", "n = 4"))}), "with answers in it"),
    "deep.dat": (zipped({"a.tgz": tarred("b.zip", zipped({"c": MARKED}))}), "c in deep.dat holds"),
    "a.py.gz": (gzip.compress(MARKED.encode()), "holds BEGIN SOLUTION"),
    "a.py.bz2": (bz2.compress(MARKED.encode()), "holds BEGIN SOLUTION"),
    "a.py.xz": (lzma.compress(MARKED.encode()), "holds BEGIN SOLUTION"),
    "code.docx": (word_document(SOLUTION), "the solution of long"),
    "essay.docx": (word_document(ESSAY.replace("*", "")), "the solution of essay"),
    **{f"{name}.txt": (SOLUTION.encode(name), "the solution of long") for name in ENCODINGS},
    "no_bom.txt": (f"答案\n{MARKED}".encode("utf-16-le"), "holds BEGIN SOLUTION"),
    "history.json": (json.dumps([SOLUTION]), "the solution of long"),
    "twice.json": (json.dumps(json.dumps(SOLUTION)), "the solution of long"),
    "checks.py": (HIDDEN, "the hidden part of check"),
    "notes.pdf": (pdf(SOLUTION), "notes.pdf holds the solution of long"),
    "cut.pdf": (pdf("Week 1")[:300], "cut.pdf cannot be searched"),
    "Starter.pdf": (b"%PDF", "may be an export"),
    "starter_solutions.pdf": (b"%PDF", "may be an export"),
    "old/FinalSTARTER (1).HTML": (b"<p>", "may be an export"),
    "Solutions.pdf": (b"%PDF", "may be an export"),
    "starter-solved.py": (b"n = 4", "may be an export"),
    "starter_soln.ipynb": (notebook(), "may be an export"),
    "papers.zip": (zipped({"starter.pdf": b"%PDF"}), "starter.pdf in papers.zip may be an export"),
    "rubrics.toml": ("# An older one", "is a grader"),
    "marking.txt": (RUBRIC.replace("\n", "\r\n").encode("utf-16"), "copy of graders/starter/rub"),
    "data.zip": (zipped({"test.csv": "x,y\n1,2\n"}), "copy of graders/starter/held_out.csv"),
    "tests.zip": (zipped({"t.py": "@pytest.mark.exercise('check')"}), "is a grader"),
    "locked.zip": (with_password(zipped({"a": TABLE})), "cannot be searched.*password"),
    "cut.zip": (zipped({"a": TABLE})[:-30], "cannot be searched"),
    "cut.gz": (gzip.compress(TABLE)[:-12], "cannot be searched"),
    "Archive.7z": (b"7z\xbc\xaf\x27\x1c", "cannot be searched"),
    "onion.zip": (nested(9), "cannot be searched.*8 levels"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    with pytest.raises(HeldoutError) as refusal:
        release(tmp_path_factory.mktemp("course"), {k: v[0] for k, v in REFUSED.items()})
    return str(refusal.value).splitlines()


@pytest.mark.parametrize("name", REFUSED)
def test_a_leak_is_refused_by_name(refusals, name):
    (line,) = (line for line in refusals if f" {name} " in line)
    assert re.search(REFUSED[name][1], line)


def test_a_real_html_export_is_refused_under_any_name(tmp_path):
    solved = nbformat.from_dict(notebook(answer("long", SOLUTION)))
    page, _ = nbconvert.HTMLExporter(template_name="basic").from_notebook_node(solved)
    with pytest.raises(HeldoutError, match=r"notes\.html holds the solution of long"):
        release(tmp_path, {"notes.html": page})


def test_ordinary_files_go_out(tmp_path):
    files = {
        "starter.zip": zipped({f"images/{n}.raw": bytes([n % 256]) * 99 for n in range(2000)}),
        "starter_data.tar.gz": tarred("table.csv", TABLE),
        "blank.zip": zipped({"starter.ipynb": release(tmp_path / "first", {})["starter.ipynb"]}),
        "onion.zip": nested(8),
        "sheet.docx": word_document("Find the small sizes."),
        "starter.py": b"def helper(): ...",
        "starter.png": b"\x89PNG",
        "kickstarters.pdf": pdf("Week 1"),
        "resolution.pdf": b"%PDF",
        "tools/__init__.py": b"",
    }
    assert files.items() <= release(tmp_path / "second", files).items()


@pytest.mark.parametrize(("limit", "cause"), [("MAX_BYTES", "MB"), ("MAX_SECONDS", "seconds")])
def test_an_archive_past_a_limit_is_refused(tmp_path, monkeypatch, limit, cause):
    monkeypatch.setattr(f"heldout.course.file_text.{limit}", 0)
    with pytest.raises(HeldoutError, match=f"big.zip cannot be searched.*{cause}.*safe_to_release"):
        release(tmp_path, {"big.zip": zipped({"a": TABLE})})


def test_staff_can_vouch_for_a_doubtful_file_but_not_for_a_solution(tmp_path):
    files = {"starter.pdf": b"%PDF", "data.7z": REFUSED["Archive.7z"][0]}
    with pytest.raises(HeldoutError, match=r'add "starter/starter\.pdf" to c\.Heldout\.safe_to'):
        release(tmp_path, files)
    safe = ["starter/starter.pdf", "starter/data.7z", "starter/starter.html"]
    assert files.items() <= release(tmp_path, files, safe).items()
    with pytest.raises(HeldoutError, match=r"starter\.html holds the solution"):
        release(tmp_path, {"starter.html": SOLUTION}, safe)
