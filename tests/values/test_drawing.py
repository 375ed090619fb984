"""Every ordinary way to draw a thing gives the same answers, after crossing the wire."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.colors import ListedColormap
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.neighbors import KNeighborsClassifier

from heldout.plots.drawing import Drawing
from heldout.values.describe import describe
from heldout.values.difference import difference, same
from heldout.values.kinds import Handle
from heldout.values.wire import decode, encode

plt.switch_backend("agg")
# seaborn still passes this to matplotlib.
pytestmark = pytest.mark.filterwarnings("ignore:vert. bool was deprecated")

K = np.array([1, 3, 7, 15, 40])
TEST = np.array([0.81, 0.9, 0.93, 0.88, 0.7])
TRAIN = np.array([1.0, 0.97, 0.95, 0.9, 0.75])
WIDE = pd.DataFrame({"k": K, "train": TRAIN, "test": TEST})
LONG = WIDE.melt("k")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def sent(value):
    return decode(encode(value, id))


def drawn(*steps):
    _, ax = plt.subplots()
    for step in steps:
        step(ax)
    return sent(ax)


def ways(**named):
    return pytest.mark.parametrize("draw", named.values(), ids=named)


def curve(ax):
    ax.plot(K, TEST, "o-")


@ways(
    line=lambda ax: ax.plot(K, TEST),
    backwards=lambda ax: ax.plot(K[::-1], TEST[::-1]),
    single_precision=lambda ax: ax.plot(K, TEST.astype("f4")),
    dots=lambda ax: ax.scatter(K, TEST),
    log=lambda ax: ax.semilogx(K, TEST),
    error_bars=lambda ax: ax.errorbar(K, TEST, 0.01, capsize=2),
    categories=lambda ax: ax.plot(list(map(str, K)), TEST),
    twin=lambda ax: ax.twinx().plot(K, TEST),
    pandas=lambda ax: WIDE.plot(x="k", y="test", ax=ax),
    seaborn=lambda ax: sns.lineplot(LONG, x="k", y="value", hue="variable", ax=ax),
    pointplot=lambda ax: sns.pointplot(WIDE, x="k", y="test", ax=ax),
)
def test_curves(draw):
    drawing = drawn(draw)
    assert drawing.has_curve(K, TEST)
    assert not drawing.has_curve(K, TEST + 0.001)
    assert not drawing.has_curve(1 / K, TEST)
    assert not drawing.has_curve(K[:-1], TEST[:-1])
    assert not drawing.has_curve(range(5), TEST)
    assert not drawing.marks(7)


@ways(
    labels=lambda ax: (
        ax.plot(K, TRAIN, label="train"),
        ax.plot(K, TEST, label="test"),
        ax.legend(),
    ),
    listed=lambda ax: (ax.plot(K, TRAIN, "k-", K, TEST, "k--"), ax.legend(["train", "test"])),
    dots=lambda ax: (ax.scatter(K, TRAIN), ax.scatter(K, TEST), ax.legend(["train", "test"])),
    figure=lambda ax: (ax.plot(K, TRAIN, K, TEST), ax.figure.legend(["train", "test"])),
    pandas=lambda ax: WIDE.plot(x="k", ax=ax),
    hue=lambda ax: sns.lineplot(LONG, x="k", y="value", hue="variable", ax=ax),
    style=lambda ax: sns.lineplot(LONG, x="k", y="value", style="variable", ax=ax),
    wide=lambda ax: sns.lineplot(WIDE.set_index("k"), ax=ax),
    scatter_hue=lambda ax: sns.scatterplot(LONG, x="k", y="value", hue="variable", ax=ax),
)
def test_legend_names_each_curve(draw):
    drawing = drawn(draw)
    assert drawing.legend == ["train", "test"]
    assert [drawing.curve_label(K, y) for y in (TRAIN, TEST)] == ["train", "test"]


def test_a_label_without_a_legend_is_not_shown():
    assert drawn(lambda ax: ax.plot(K, TEST, label="test")).curve_label(K, TEST) == ""


@ways(
    axvline=lambda ax: ax.axvline(7),
    log=lambda ax: (ax.axvline(7), ax.set_xscale("log")),
    vlines=lambda ax: ax.vlines(7, 0.7, 0.93),
    stroke=lambda ax: ax.plot([7, 7], [0, 1]),
    span=lambda ax: ax.axvspan(6.5, 7.5),
    star=lambda ax: ax.plot(7, 0.93, "r*"),
    dot=lambda ax: ax.scatter([7], [0.93]),
    seaborn=lambda ax: sns.scatterplot(x=[7], y=[0.93], ax=ax),
    markevery=lambda ax: ax.plot(K, TEST, "o-", markevery=[2]),
    colour=lambda ax: ax.scatter(K, TEST, c=K == 7),
    size=lambda ax: ax.scatter(K, TEST, s=np.where(K == 7, 90, 10)),
    ring=lambda ax: ax.add_patch(plt.Circle((7, 0.93), 0.1)),
    arrow=lambda ax: ax.arrow(9, 0.8, -2, 0.13, length_includes_head=True),
    annotate=lambda ax: ax.annotate("best", (7, 0.93), (20, 0.8), arrowprops={}),
    text=lambda ax: ax.text(7.4, 0.94, "best k = 7"),
    among_notes=lambda ax: ([ax.text(k, 1, "a") for k in K], ax.axvline(7), ax.axhline(0.93)),
)
def test_marks(draw):
    drawing = drawn(curve, draw)
    assert drawing.has_curve(K, TEST)
    assert [k for k in K if drawing.marks(k)] == [7]
    assert drawing.marks(7, 0.93)


@ways(
    lines=lambda ax: [ax.axvline(k) for k in K],
    dots=lambda ax: [ax.scatter(k, y) for k, y in zip(K, TEST, strict=True)],
    notes=lambda ax: [ax.text(k, 1, str(k)) for k in K],
    hidden=lambda ax: ax.axvline(7, visible=False),
    no_marker=lambda ax: ax.plot(7, 0.93),
    wrong_height=lambda ax: ax.scatter(7, 0.8),
    wrong_place=lambda ax: (ax.axvline(2), ax.text(2, 1, "best k = 7")),
    wrong_arrow=lambda ax: ax.annotate("best k = 7", (2, 0.93), (20, 0.8), arrowprops={}),
)
def test_what_marks_nothing(draw):
    assert not drawn(curve, draw).marks(7, 0.93)


GROUPS = {
    "knn": [0.9, 0.95, 0.91, 0.97, 0.5, 0.93],
    "flat": [0.8, 0.8, 0.8, 0.8, 0.8, 0.9],
    "tree": [0.6, 0.6, 0.6, 0.7, 0.75, 0.72],
}
SCORES = pd.DataFrame(GROUPS).melt(var_name="model", value_name="score")


def boxplot(ax, **options):
    ax.boxplot(list(GROUPS.values()), tick_labels=list(GROUPS), **options)


@ways(
    matplotlib=boxplot,
    filled=lambda ax: boxplot(ax, patch_artist=True, showmeans=True, meanline=True),
    notched=lambda ax: boxplot(ax, notch=True, showcaps=False),
    wide_caps=lambda ax: boxplot(ax, capwidths=0.9),
    pandas=lambda ax: pd.DataFrame(GROUPS).plot.box(ax=ax),
    pandas_by=lambda ax: SCORES.boxplot("score", by="model", ax=ax),
    seaborn=lambda ax: sns.boxplot(SCORES, x="model", y="score", ax=ax),
    lying=lambda ax: sns.boxplot(SCORES, y="model", x="score", hue="model", gap=0.2, ax=ax),
    unfilled=lambda ax: sns.boxplot(SCORES, y="model", x="score", fill=False, ax=ax),
    hue_only=lambda ax: sns.boxplot(SCORES, y="score", hue="model", ax=ax),
    with_dots=lambda ax: sns.stripplot(
        SCORES, x="model", y="score", ax=sns.boxplot(SCORES, x="model", y="score", ax=ax)
    ),
)
def test_boxes(draw):
    drawing = drawn(draw)
    assert drawing.has_boxes(GROUPS)
    assert not drawing.has_boxes({**GROUPS, "knn": GROUPS["tree"], "tree": GROUPS["knn"]})
    assert not drawing.has_boxes({"knn": GROUPS["knn"]})
    assert drawing.has_boxes([GROUPS[box.label] for box in drawing.boxes])


@ways(
    upright=lambda ax: ax.bar(["a", "b", "c"], [3, 0, -5]),
    lying=lambda ax: ax.barh(["a", "b", "c"], [3, 0, -5]),
    pandas=lambda ax: pd.Series({"a": 3, "b": 0, "c": -5}).plot.bar(ax=ax),
    seaborn=lambda ax: sns.barplot(
        x=list("abc"), y=[3, 0, -5], hue=list("abc"), legend=True, ax=ax
    ),
)
def test_bars(draw):
    drawing = drawn(draw)
    assert drawing.has_bars({"c": -5, "a": 3, "b": 0})
    assert drawing.has_bars([3, 0, -5])
    assert not drawing.has_bars({"a": -5, "b": 0, "c": 3})
    assert not drawing.boxes


FOLDS = np.repeat(np.eye(3), 2, axis=1)


@ways(
    imshow=lambda ax: ax.figure.colorbar(ax.imshow(FOLDS)),
    matshow=lambda ax: ax.matshow(FOLDS.astype(bool)),
    pcolormesh=lambda ax: ax.pcolormesh(FOLDS),
    pcolor=lambda ax: ax.pcolor(FOLDS),
    seaborn=lambda ax: sns.heatmap(pd.DataFrame(FOLDS), annot=True, ax=ax),
)
def test_heat_maps(draw):
    _, ax = plt.subplots()
    draw(ax)
    drawing = sent(ax.figure)
    assert drawing.has_heatmap(FOLDS)
    assert not drawing.has_heatmap(1 - FOLDS)
    assert drawing.has_pattern(np.where(FOLDS, "test", "train"))
    assert not drawing.has_pattern(FOLDS.T)
    assert not drawing.has_pattern(FOLDS[::-1])


# A class in a ring round another, so that its region has a hole.
X = np.array([[0, 0], [0, 0], [2, 0], [0, 2], [-2, 0], [0, -2], [4, 3], [-4, -3.5]])
Y = np.array([0, 0, 1, 1, 1, 1, 2, 2])
MODEL = KNeighborsClassifier(1).fit(X, Y)
XX, YY = np.meshgrid(np.linspace(-5, 5, 60), np.linspace(-4, 4, 50))
ZZ = MODEL.predict(np.c_[XX.ravel(), YY.ravel()]).reshape(XX.shape)
PROBES = np.array([[0.1, 0.2], [2, 0.3], [-2, 1], [4, 3], [-4, -3], [4, -3]])


@ways(
    contourf=lambda ax: ax.contourf(XX, YY, ZZ, alpha=0.3),
    listed=lambda ax: ax.contourf(XX, YY, ZZ, cmap=ListedColormap(["r", "g", "b"])),
    levels=lambda ax: ax.contourf(XX, YY, ZZ, levels=[-0.5, 0.5, 1.5, 2.5]),
    mesh=lambda ax: ax.pcolormesh(XX, YY, ZZ),
    turned_mesh=lambda ax: ax.pcolormesh(XX.T, YY.T, ZZ.T),
    image=lambda ax: ax.imshow(ZZ, extent=(-5, 5, -4, 4), origin="lower"),
    from_the_top=lambda ax: ax.imshow(np.eye(3)[ZZ[::-1]], extent=(-5, 5, -4, 4)),
    lattice=lambda ax: ax.scatter(XX, YY, c=ZZ, s=2),
    sklearn=lambda ax: DecisionBoundaryDisplay.from_estimator(
        MODEL, X, response_method="predict", ax=ax
    ),
)
def test_regions(draw):
    drawing = drawn(draw, lambda ax: ax.scatter(*X.T, c=Y))
    classes = MODEL.predict(PROBES)
    assert drawing.has_regions(*PROBES.T, classes)
    assert not drawing.has_regions(*(PROBES * [1, -1]).T, classes)
    assert not drawing.has_regions(*(PROBES + 100).T, classes)
    assert drawing.has_points(*X.T, Y)


def test_one_shade_is_not_regions():
    drawing = drawn(lambda ax: ax.pcolormesh(XX, YY, ZZ * 0))
    assert not drawing.has_regions(*PROBES.T, MODEL.predict(PROBES))


@ways(
    colours=lambda ax: ax.scatter(*X.T, c=Y),
    calls=lambda ax: [ax.scatter(*X[c == Y].T) for c in range(3)],
    markers=lambda ax: [ax.plot(*X[c == Y].T, "k" + "ox+"[c]) for c in range(3)],
    pandas=lambda ax: pd.DataFrame({"a": X[:, 0], "b": X[:, 1]}).plot.scatter("a", "b", c=Y, ax=ax),
    seaborn=lambda ax: sns.scatterplot(x=X[:, 0], y=X[:, 1], style=Y, ax=ax),
)
def test_points(draw):
    drawing = drawn(draw)
    assert drawing.has_points(*X.T, Y)
    assert not drawing.has_points(*X.T[::-1])
    assert not drawing.has_points(*X.T, np.roll(Y, 1))


def test_points_of_one_colour_show_no_classes():
    drawing = drawn(lambda ax: ax.scatter(*X.T))
    assert drawing.has_points(*X.T)
    assert not drawing.has_points(*X.T, Y)


def test_labels_ticks_and_scales():
    drawing = drawn(
        lambda ax: ax.bar(["a", "b"], [1, 2]),
        lambda ax: ax.set(xlabel="group", ylabel=" ", yscale="log"),
        lambda ax: ax.set_title("Sizes", loc="left"),
    )
    assert (drawing.title, drawing.xlabel, drawing.ylabel) == ("Sizes", "group", "")
    assert (drawing.xticks, drawing.xscale, drawing.yscale) == ({0: "a", 1: "b"}, "linear", "log")
    assert describe(drawing) == "<Axes with 2 bars (1, 2); x label 'group', y label ''>"
    assert pickle.loads(pickle.dumps(drawing)).has_bars([1, 2])


def test_grids_and_figures():
    grid = sns.relplot(LONG, x="k", y="value", hue="variable", kind="line")
    assert sent(grid).curve_label(K, TEST) == "test"
    figure, axes = plt.subplots(1, 2, sharex=True)
    curve(axes[0])
    assert isinstance(sent(figure), Handle)
    assert [drawing.has_curve(K, TEST) for drawing in sent(axes)] == [True, False]


@ways(
    dates=lambda ax: pd.Series([1, 2], pd.date_range("2020", periods=2)).plot(ax=ax),
    dated_bars=lambda ax: ax.bar(pd.date_range("2020", periods=2), [1, 2]),
    pie=lambda ax: ax.pie([1, 2], labels=["a", "b"]),
    violin=lambda ax: sns.violinplot(SCORES, x="model", y="score", ax=ax),
    empty=lambda ax: (ax.scatter([], []), ax.plot([], []), ax.vlines([], 0, 1)),
    gaps=lambda ax: (ax.plot([1, np.nan, 2], "o"), ax.scatter([1, np.nan], [1, 2], c=[1, 2])),
    others=lambda ax: (ax.contour(ZZ), ax.hexbin(*X.T), ax.stem(K), ax.fill_between(K, TEST)),
    gouraud=lambda ax: ax.pcolormesh(XX, YY, ZZ, shading="gouraud"),
    slanted=lambda ax: ax.axline((0, 0), slope=1),
)
def test_other_plots_still_arrive(draw):
    assert isinstance(drawn(draw), Drawing)


def test_same_plot_in_another_style():
    def labelled(ax):
        ax.set(xlabel="k", ylabel="accuracy")

    ours = drawn(curve, labelled, lambda ax: ax.axvline(7))
    theirs = drawn(
        lambda ax: sns.lineplot(WIDE, x="k", y="test", ax=ax), lambda ax: ax.scatter(7, 0.93)
    )
    assert same(ours, theirs)
    assert "marked places" in difference(drawn(curve, labelled, lambda ax: ax.axvline(2)), ours)
    assert "axis labels" in difference(drawn(curve, lambda ax: ax.axvline(7)), ours)
