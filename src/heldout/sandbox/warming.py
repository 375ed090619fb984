"""Which libraries a template imports, and the first uses that it gets out of the way."""

import contextlib
import importlib
import re
import sys
import warnings
from collections.abc import Iterable

from heldout.model.assignment import Assignment

# Importing these starts no thread and opens no device, so a fork of them is sound.
_SAFE_TO_FORK = {
    *("numpy", "pandas", "scipy", "sklearn", "matplotlib", "mpl_toolkits", "seaborn", "joblib"),
    *("statsmodels", "sympy", "networkx", "nltk", "skimage", "PIL", "altair", "plotly", "bs4"),
    *("IPython", "pytest", "nose", "requests", "sqlalchemy", "yaml", "nbformat"),
    *(sys.stdlib_module_names - {"antigravity", "this", "idlelib", "tkinter", "turtle", "test"}),
}
_IMPORT = re.compile(r"^[ \t]*(?:from|import) +([A-Za-z][\w.]*)(?: +import +\(?([\w, ]+))?", re.M)
# pandas imports matplotlib by itself when asked to plot.
_PLOTS = re.compile(r"\.(?:plot|hist|boxplot)\b|^%matplotlib", re.M)
_RUNS_NOTEBOOK = re.compile(r"%run .*\.ipynb")

_FIRST_USES = {
    "pandas": """
        import pandas as pd
        frame = pd.DataFrame({"a": ["x", "y"], "b": [1.0, 2.0]})
        frame.to_csv()
        display(frame, frame["b"], frame.groupby("a").mean(), frame.merge(frame).describe())
    """,
    "numpy": "import numpy.random, numpy.testing, numpy.linalg, numpy.ma; numpy.ones(2)",
    "matplotlib.pyplot": """
        import matplotlib.pyplot as plt
        import heldout.plots.axes
        from heldout.sandbox.child.figures import draw_figures_once
        plt.figure()
        draw_figures_once()
        plt.plot([0, 1], [0, 1], "o-", label="a")
        plt.contourf([[0, 1], [1, 2]])
        plt.gca().set(title="a", xlabel="$a^2$", ylabel="a")
        plt.legend()
        plt.show()
    """,
    "sklearn": """
        import sklearn.utils.parallel
        sklearn.utils.check_array([[1.0]])
        sklearn.utils.parallel._get_threadpool_controller()
        # Its first table brings in more modules.
        import sys
        table = sys.modules["pandas"].DataFrame([[0, 1]])
        sklearn.utils.check_array(table), sklearn.utils.check_array(table[0], ensure_2d=False)
    """,
}
_done: set[str] = set()


def imported_modules(assignment: Assignment) -> list[str]:
    """A quick guess, which may hold names that are no modules."""
    code = "\n".join(assignment.code)
    # A worker needs the classes of the arguments that graders send, but not pytest itself.
    for path, data in (assignment.graders | assignment.solved_modules).items():
        if path.endswith(".py"):
            code += "\n" + data.decode(errors="replace").replace("import pytest", "")
    modules = ["matplotlib.pyplot"] if _PLOTS.search(code) else []
    modules += ["pandas.plotting._matplotlib"] if modules and "pandas" in code else []
    modules += ["nbformat"] if _RUNS_NOTEBOOK.search(code) else []
    for module, names in _IMPORT.findall(code):
        # What follows `import` may be a submodule, as in `from matplotlib import pyplot`.
        modules += [module, *(f"{module}.{name}" for name in re.findall(r"\b[a-z]\w*", names))]
    return modules


def modules_to_warm(assignment: Assignment) -> tuple[str, ...]:
    # Every worker seeds NumPy.
    modules = ["numpy.random", *imported_modules(assignment)]
    own = {path.split("/")[0].removesuffix(".py") for path in assignment.files}
    safe = _SAFE_TO_FORK - own
    return tuple(dict.fromkeys(name for name in modules if name.split(".")[0] in safe))


def warm(modules: Iterable[str]) -> bool:
    """Imports the modules. False if that was already done."""
    if not (new := [name for name in modules if name not in _done]):
        return False
    _done.update(new)
    for name in new:
        # A worker that needs a broken module meets the error itself, where it can be shown.
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    _use_libraries_once()
    return True


def _use_libraries_once() -> None:
    from textwrap import dedent

    from IPython.display import display

    from heldout.sandbox.child.shell import outputs

    for name in [name for name in _FIRST_USES if name in sys.modules]:
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            exec(dedent(_FIRST_USES.pop(name)), {"display": display})
    outputs.take()
