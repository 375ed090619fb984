import statistics

from heldout import alternative, mistake


@mistake(of="summarise_curves")
def divides_by_n(curves, k_values):
    """Your standard deviation divides by n, as NumPy does by default. It should divide by n - 1."""
    return pd.DataFrame({"k": k_values, "mean": curves.mean(axis=0), "std": curves.std(axis=0)})


@mistake(of="summarise_curves")
def gives_the_variance(curves, k_values):
    """Your `std` column holds the variance, which is the square of the standard deviation."""
    return pd.DataFrame({"k": k_values, "mean": curves.mean(0), "std": curves.var(0, ddof=1)})


@mistake(of="summarise_curves")
def summarises_each_seed(curves, k_values):
    """You summarised each row, which is one seed. The accuracies of one k are in a column."""
    return pd.DataFrame({"k": k_values, "mean": curves.mean(1), "std": curves.std(1, ddof=1)})


@mistake(of="summarise_curves")
def leaves_k_in_the_index(curves, k_values):
    """Your values of k are in the index. They should be a column of their own."""
    return pd.DataFrame(curves, columns=k_values).agg(["mean", "std"]).T


@alternative(of="summarise_curves")
def by_grouping(curves, k_values):
    long = pd.DataFrame(curves, columns=k_values).melt(var_name="k")
    return long.groupby("k")["value"].agg(["std", "mean"]).reset_index()


@alternative(of="summarise_curves")
def with_the_standard_library(curves, k_values):
    rows = [
        {"k": k, "mean": statistics.mean(column), "std": statistics.stdev(column)}
        for k, column in zip(k_values, curves.T.tolist(), strict=True)
    ]
    return pd.DataFrame(rows, index=k_values)


@mistake(of="ex06_choice")
def expects_a_better_vote():
    """With 800 training rows, how near are the 350 nearest? Look at the boundaries in section 1."""
    return "a"


@mistake(of="ex06_choice")
def expects_a_steadier_score():
    """The steadiness of a boundary is one thing, and that of its score another. Measure it."""
    return "b"


@mistake(of="ex06_choice")
def expects_the_same_mean():
    """A large k changes more than the variance. What does it do to the bias?"""
    return "c"


@alternative(of="ex06_choice")
def ex06_in_capitals():
    return "D"


@alternative(of="ex06_choice")
def ex06_with_spaces():
    return "d "
