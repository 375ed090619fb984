"""Reading an assignment from `source/` and `graders/`, and telling when it has changed."""

import re
from pathlib import Path

import msgspec
from msgspec.structs import replace
from traitlets.config.loader import LazyConfigValue

from heldout.course.settings import CONFIG_FILE, RELEASE_HOOK, Course, read_limits, seconds_for
from heldout.grading.environment import software_in_use
from heldout.model.assignment import Assignment, Files, Json, Sandbox, SourceNotebook
from heldout.model.errors import HeldoutError
from heldout.model.trees import digest, read_tree, signature
from heldout.notebooks.modules import has_answers, stub_of, with_module_answers
from heldout.notebooks.reading import grade_id_of, nbgrader_metadata, parse_notebook
from heldout.notebooks.source import build_source, parse_source, read_source
from heldout.notebooks.text_source import is_text_notebook, refuse_if_ahead

RUBRICS_FILE = "rubrics.toml"
# The settings of nbgrader's that shape a notebook.
SHAPING = ("ClearSolutions", "ClearHiddenTests", "ClearMarkScheme", "InstantiateTests")
# Editors and tools leave these beside a notebook, with its solutions in them.
_LEFTOVERS = [
    *("*.ipynb*", ".virtual_documents", ".*_cache", ".hypothesis"),
    *("*~", "#*#", ".#*", ".*.sw?", "*.bak", "*.orig"),
]


def load_assignment(
    course: Course, name: str, *, confined: bool = True, compile: bool = True
) -> Assignment:
    """Without `compile`, the students' text comes from `release/`, and nothing is kept."""
    course.choose(name)
    paths = course.source_notebooks(name)
    notebooks = tuple(_load_notebook(course, name, path, compile) for path in paths)
    files, solved = _files_to_hand_out(course, name)
    assignment = Assignment(
        name=name,
        notebooks=with_module_answers(notebooks, solved, files),
        files=files,
        solved_modules=solved,
        editable_files=tuple(Path(path).as_posix() for path in course.editable.get(name, [])),
        graders=grader_files(course, name),
        limits=course.limits,
        sandbox=course_sandbox(course, confined=confined),
        follow_through=course.follow_through,
        cache=str(cache_folder(course, name)) if compile else "",
    )
    _refuse_misplaced_graders(course, assignment)
    return _with_own_timeouts(course, assignment, paths) if course.timeout_func else assignment


def load_own(course: Course, name: str, *, compile: bool = True) -> Assignment:
    """For running only the instructor's code, which may go unconfined where it has to."""
    from heldout.sandbox.confine import confinement_problem

    confined = confinement_problem(course_sandbox(course)) is None
    return load_assignment(course, name, confined=confined, compile=compile)


def cache_folder(course: Course, name: str) -> Path:
    return course.state_file("cache") / name


def software_of(course: Course, name: str) -> str:
    """A digest of the software that the assignment uses."""
    cells = (cell for path in course.source_notebooks(name) for cell in _cells(path))
    code = (cell["source"] for cell in cells if cell["cell_type"] == "code")
    return software_in_use(code, source_files(course, name) | grader_files(course, name))


def source_files(course: Course, name: str) -> Files:
    return read_tree(course.folder(course.source, name), [*course.ignore, *_LEFTOVERS])


def files_with_solutions(course: Course, name: str) -> list[str]:
    """Modules that students edit, and notebooks as text: sources, or paired with one."""
    stems = {path.stem for path in course.source_notebooks(name)}
    return [
        path
        for path, data in source_files(course, name).items()
        if has_answers(path, data) or (Path(path).stem in stems and is_text_notebook(path, data))
    ]


def _files_to_hand_out(course: Course, name: str) -> tuple[Files, Files]:
    """With stubs in the modules. Second come those modules with their solutions."""
    folder, files, solved = course.folder(course.source, name), source_files(course, name), {}
    notebooks = {path.stem: path for path in course.source_notebooks(name)}
    secret = files_with_solutions(course, name)
    for path in secret:
        data, notebook = files.pop(path), notebooks.get(Path(path).stem)
        if not is_text_notebook(path, data):
            solved[path], files[path] = data, stub_of(str(folder / path), data)
        elif notebook and notebook.suffix == ".ipynb":
            refuse_if_ahead(folder / path, notebook, _cells(notebook))
    is_guarded = "heldout" in str(course.config.get("GenerateAssignment", {}).get("exporter_class"))
    # nbgrader passes over a folder that has no notebook file.
    if secret and not is_guarded and any(path.suffix == ".ipynb" for path in notebooks.values()):
        raise HeldoutError(
            f"{folder / secret[0]} holds solutions, which nbgrader's own commands would hand out. "
            f"Run `heldout init .`, which adds this to {CONFIG_FILE}:\n\n{RELEASE_HOOK}"
        )
    return files, solved


def grader_files(course: Course, name: str) -> Files:
    own = read_tree(course.graders / name, _LEFTOVERS)
    files = {f"{name}/{path}": data for path, data in own.items()}
    if files and (shared := course.graders / "conftest.py").is_file():
        files[shared.name] = shared.read_bytes()
    return files


def _refuse_misplaced_graders(course: Course, assignment: Assignment) -> None:
    """They would never run, and the visible checks would give the mark in their place."""
    paths = sorted(course.graders.glob("*.py"))
    if not assignment.graders:
        names = course.assignment_names()
        orphans = (folder for folder in course.graders.glob("[!._]*") if folder.name not in names)
        paths += sorted(path for folder in orphans for path in folder.rglob("*.py"))
    for path in paths:
        marked = re.findall(r"mark\.exercise\(\s*['\"](.+?)['\"]", path.read_text(errors="ignore"))
        if own := set(assignment.test_ids).intersection(marked):
            raise HeldoutError(
                f"{path} holds a grader for {min(own)}, but the graders of {assignment.name} are "
                f"those in {course.graders / assignment.name}. Move it there. If it is not in use, "
                "keep it in a folder whose name starts with an underscore."
            )


def source_key(course: Course, name: str) -> str:
    """A digest of all in the course that the marks depend on. It holds no path and no output."""
    places = [
        course.folder(course.source, name),
        course.graders / name,
        course.graders / "conftest.py",
        *course.included.values(),
    ]
    changed = [signature(place, follow_links=True) for place in places]
    return course.memory.recall(("source", name), changed, lambda: _source_key(course, name))


def _source_key(course: Course, name: str) -> str:
    def essence(cell: Json) -> object:
        text = cell["cell_type"], cell["source"], cell.get("attachments") or None
        return *text, nbgrader_metadata(cell), cell["metadata"].get("tags"), _timeout(course, cell)

    def spell(value: object) -> str:
        if isinstance(value, LazyConfigValue):
            return repr(value)
        return getattr(value, "__qualname__", type(value).__qualname__)

    try:
        paths = course.source_notebooks(name)
        notebooks = {path.name: list(map(essence, _cells(path))) for path in paths}
    except HeldoutError:
        # Grading will say what is wrong with it.
        return ""
    graders = grader_files(course, name)
    graders.pop(f"{name}/{RUBRICS_FILE}", None)
    included = [path.read_bytes() for path in course.included.values() if path.is_file()]
    sections = [course.config.get(section) or {} for section in (*SHAPING, "GenerateAssignment")]
    sections[-1] = {key: value for key, value in sections[-1].items() if key != "exporter_class"}
    own = course.limits, course.editable.get(name), course.readable, course.follow_through
    plain = msgspec.json.encode((notebooks, sections, own), enc_hook=spell, order="sorted")
    return digest(plain, source_files(course, name), graders, included)


def _cells(path: Path) -> list[Json]:
    cells: list[Json] = parse_source(path)["cells"]
    return cells


def _load_notebook(course: Course, name: str, path: Path, compile: bool) -> SourceNotebook:
    if compile:
        from heldout.course.compiling import compile_notebook

        # Its messages name the cell at fault, which nbgrader's do not.
        read_source(path, None)
        return build_source(path, *compile_notebook(course, name, path))
    released = course.folder(course.release, name) / f"{path.stem}.ipynb"
    if not released.is_file():
        return read_source(path, None)
    return read_source(path, parse_notebook(released.read_bytes(), str(released)))


def _timeout(course: Course, cell: Json) -> float | None:
    if course.timeout_func is None or cell["cell_type"] != "code":
        return None
    from nbformat import from_dict

    try:
        return float(course.timeout_func(from_dict(cell)) or 0)
    except Exception as error:
        raise HeldoutError(f"{CONFIG_FILE}: c.Execute.timeout_func fails with {error!r}.") from None


def _with_own_timeouts(course: Course, assignment: Assignment, paths: list[Path]) -> Assignment:
    """The function sees the instructor's cells, so no student can ask it for more time."""
    timeouts = {
        (path.stem, grade_id_of(cell) or cell["source"]): _timeout(course, cell)
        for path in paths
        for cell in _cells(path)
        if cell["cell_type"] == "code"
    }
    usual = _timeout(course, {"cell_type": "code", "source": "", "metadata": {}})
    limits = read_limits(course.config, [usual, *timeouts.values()])

    def timed(notebook: SourceNotebook) -> SourceNotebook:
        cells = []
        for cell in notebook.cells:
            timeout = timeouts.get((notebook.name, cell.grade_id or cell.source), usual)
            cells.append(replace(cell, seconds=seconds_for(timeout, limits.submission_seconds)))
        return replace(notebook, cells=tuple(cells))

    return replace(assignment, notebooks=tuple(map(timed, assignment.notebooks)), limits=limits)


def course_sandbox(course: Course, *, confined: bool = True) -> Sandbox:
    return Sandbox(confined, _private_paths(course), _readable_paths(course))


def _readable_paths(course: Course) -> tuple[str, ...]:
    paths = [course.root / path for path in course.readable]
    for path in paths:
        if not path.exists():
            raise HeldoutError(f"{CONFIG_FILE}: c.Heldout.readable names {path}, which is missing.")
    return tuple(str(path.resolve()) for path in paths)


def _private_paths(course: Course) -> tuple[str, ...]:
    steps = (course.source, course.graders, course.submitted, course.autograded, course.feedback)
    paths = [course.root, *steps, course.release, course.exchange]
    if database := course.database_file:
        paths += [Path(f"{database}{suffix}") for suffix in ("", "-journal", "-wal")]
    # These can hold a database password.
    paths += course.config_files
    return tuple(dict.fromkeys(str(path.resolve()) for path in paths))
