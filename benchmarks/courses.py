"""Two plain nbgrader assignments of eleven exercises, and classes in which no two are alike."""

import json
import random
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from heldout.course.demo_class import fill_in
from heldout.model.assignment import SourceNotebook
from heldout.notebooks.source import read_source
from tests.support.building import answer, locked, make_course, markdown, notebook, test_cell


class Task(NamedTuple):
    signature: str
    right: str
    wrong: str
    visible: str
    hidden: str
    # A cell of the lesson that follows the exercise.
    lesson: str = ""


LIGHT_SETUP = """
    import numpy as np
    import pandas as pd
    rng = np.random.default_rng(0)
    v = rng.normal(size=200)
    df = pd.DataFrame({"shop": rng.choice(list("abcd"), 200), "sales": rng.integers(1, 50, 200)})
    df.head()
"""
# fmt: off
LIGHT = [
    Task("mean(a)", "a.sum() / len(a)", "a.sum()",
         "mean(np.ones(3)) == 1", "np.isclose(mean(v), v.mean())"),
    Task("spread(a)", "a.max() - a.min()", "a.max()",
         "spread(np.arange(3)) == 2", "np.isclose(spread(v), np.ptp(v))"),
    Task("scale(a)", "(a - a.mean()) / a.std()", "a - a.mean()",
         "len(scale(v)) == 200", "np.isclose(scale(3 * v).std(), 1)", "v[:10].round(2)"),
    Task("positives(a)", "a[a > 0]", "a[a >= -1]",
         "positives(np.ones(2)).size == 2", "positives(v).min() > 0"),
    Task("distance(a, b)", "np.sqrt(((a - b) ** 2).sum())", "((a - b) ** 2).sum()",
         "distance(v, v) == 0", "np.isclose(distance(v, 0 * v), np.linalg.norm(v))"),
    Task("running(a)", "np.cumsum(a)", "np.cumprod(a)",
         "running([1])[0] == 1", "list(running([1, 2, 4])) == [1, 3, 7]"),
    Task("totals(d)", "d.groupby('shop')['sales'].sum()", "d.groupby('shop')['sales'].mean()",
         "len(totals(df)) == 4", "totals(df).sum() == df['sales'].sum()", "df.describe()"),
    Task("large(d)", "d[d['sales'] > 40]", "d[d['sales'] > 30]",
         "len(large(df)) < 200", "large(df)['sales'].min() == 41"),
    Task("top(d)", "d.sort_values('sales').tail(3)", "d.head(3)",
         "len(top(df)) == 3", "top(df)['sales'].min() > 45"),
    Task("counts(d)", "d['shop'].value_counts()", "d['sales'].value_counts()",
         "counts(df).sum() == 200", "len(counts(df)) == 4", "print(df.dtypes)"),
    Task("shares(d)", "d.assign(s=d['sales'] / d['sales'].sum())", "d.assign(s=d['sales'])",
         "'s' in shares(df)", "np.isclose(shares(df)['s'].sum(), 1)"),
]

KNN_SETUP = """
    import matplotlib.pyplot as plt
    import numpy as np
    import pandas as pd
    from sklearn.datasets import make_moons
    from sklearn.metrics import confusion_matrix
    from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, train_test_split
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    X, y = make_moons(1000, noise=0.2, random_state=1)
    Xa, Xb, ya, yb = train_test_split(X, y, test_size=0.2, random_state=1, stratify=y)
    def knn(k):
        return make_pipeline(StandardScaler(), KNeighborsClassifier(k))
    plt.scatter(*Xa.T, c=ya, s=8);
"""
KNN = [
    Task("fitted(k)", "knn(k).fit(Xa, ya)", "knn(k).fit(Xb, yb)",
         "fitted(3).predict(Xb).shape == (200,)", "fitted(1).score(Xa, ya) == 1",
         "g = np.meshgrid(np.linspace(-2, 3, 60), np.linspace(-1, 2, 60))\n"
         "p = knn(15).fit(Xa, ya).predict_proba(np.c_[g[0].ravel(), g[1].ravel()])[:, 1]\n"
         "plt.contourf(*g, p.reshape(60, 60)); plt.scatter(*Xa.T, c=ya, s=4);"),
    Task("levels(k)", "np.unique(knn(k).fit(Xa, ya).predict_proba(Xa)[:, 1])", "np.arange(4)",
         "len(levels(3)) == 4", "len(levels(600)) == 165"),
    Task("on_train(k)", "knn(k).fit(Xa, ya).score(Xa, ya)", "knn(k).fit(Xa, ya).score(Xb, yb)",
         "on_train(2) > 0.9", "np.isclose(on_train(600), 0.81375)"),
    Task("curve(ks)", "[knn(k).fit(Xa, ya).score(Xa, ya) for k in ks]", "[1 for k in ks]",
         "len(curve([1, 2])) == 2", "np.argmax(curve(range(2, 25))) == 1",
         "plt.plot([knn(k).fit(Xa, ya).score(Xb, yb) for k in range(1, 16)]); plt.xlabel('k');"),
    Task("best(ks)", "max(ks, key=lambda k: knn(k).fit(Xa, ya).score(Xb, yb))", "ks[-1]",
         "best([5]) == 5", "best(range(2, 10)) == 2"),
    Task("error(k)", "1 - knn(k).fit(Xa, ya).score(Xb, yb)", "knn(k).fit(Xa, ya).score(Xb, yb)",
         "0 < error(5) < 1", "np.isclose(error(2), 0.04)"),
    Task("folds(n)", "list(KFold(n).split(Xa))", "list(KFold(n).split(Xb))",
         "len(folds(4)) == 4", "len(folds(5)[0][1]) == 160"),
    Task("cv(k)", "cross_val_score(knn(k), Xa, ya, cv=10)", "cross_val_score(knn(k), Xa, ya)",
         "cv(5).mean() > 0.9", "len(cv(9)) == 10"),
    Task("search(ks)",
         "GridSearchCV(knn(1), {'kneighborsclassifier__n_neighbors': ks}).fit(Xa, ya)",
         "GridSearchCV(knn(1), {'kneighborsclassifier__n_neighbors': ks}).fit(Xb, yb)",
         "search([3]).best_score_ > 0.9",
         "search([1, 5, 9, 15, 25]).best_estimator_[1].n_samples_fit_ == 800",
         "pd.DataFrame({k: cross_val_score(knn(k), Xa, ya) for k in (1, 9)}).plot.box();"),
    Task("confusion(k)", "confusion_matrix(yb, knn(k).fit(Xa, ya).predict(Xb))", "np.eye(2)",
         "confusion(3).shape == (2, 2)", "confusion(2).trace() == 192"),
    Task("table(ks)", "pd.DataFrame({k: cross_val_score(knn(k), Xa, ya) for k in ks}).melt()",
         "pd.DataFrame({k: cross_val_score(knn(k), Xa, ya) for k in ks})",
         "len(table([3])) == 5", "table([3, 9]).shape == (10, 2)"),
]
# fmt: on


def plain_course(root: Path, setup: str, tasks: list[Task]) -> dict[str, list[str]]:
    """Makes the assignment `hw`, and gives each function's wrong versions."""
    cells = [markdown("# Homework"), locked("setup", dedent(setup))]
    for number, task in enumerate(tasks, 1):
        solution = f"    ### BEGIN SOLUTION\n    return {task.right}\n    ### END SOLUTION"
        hidden = f"### BEGIN HIDDEN TESTS\nassert {task.hidden}\n### END HIDDEN TESTS"
        cells += [
            markdown(f"## Exercise {number}\n\nWrite `{task.signature}`, for $n = {number}$."),
            answer(f"ex{number}_answer", f"def {task.signature}:\n{solution}"),
            test_cell(f"ex{number}", f"assert {task.visible}\n{hidden}", 2),
        ]
        if task.lesson:
            cells.append(locked(f"lesson{number}", task.lesson))
    make_course(root, "hw", {"hw": notebook(*cells)})
    return {t.signature.split("(")[0]: [f"def {t.signature}:\n    return {t.wrong}"] for t in tasks}


def hand_in(root: Path, name: str, wrong: dict[str, list[str]], size: int) -> None:
    source = read_source(root / "source" / name / f"{name}.ipynb", None)
    for number in range(size):
        path = root / "submitted" / f"student-{number:04}" / name / f"{name}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(_attempt(source, wrong, number)))


def _attempt(source: SourceNotebook, wrong: dict[str, list[str]], seed: int) -> object:
    """One answer in five is wrong and one in twenty is blank. No two have the same text."""
    chance = random.Random(seed)
    replace = {name: chance.choice(codes) for name, codes in wrong.items() if chance.random() < 0.2}
    blank = {cell.grade_id for cell in source.cells if cell.is_solution and chance.random() < 0.05}
    attempt = fill_in(source, replace, blank)
    for cell, origin in zip(attempt["cells"], source.cells, strict=True):
        if origin.is_solution and origin.grade_id not in blank:
            cell["source"] += f"\n# attempt {seed}"
    return attempt
