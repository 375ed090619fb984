from heldout import alternative, mistake


def wide_scores(models, X, y, cv):
    return pd.DataFrame({name: cross_val_score(models[name], X, y, cv=cv) for name in models})


def lengthen(wide):
    return wide.melt(var_name="model", value_name="accuracy")


@mistake(of="compare_models")
def stays_wide(models, X, y, cv):
    """Your table has a column for each model. It should have a row for each model and fold."""
    return wide_scores(models, X, y, cv)


@mistake(of="compare_models")
def keeps_only_the_means(models, X, y, cv):
    """You averaged over the folds, which hides their spread. Keep a row for each fold."""
    return lengthen(wide_scores(models, X, y, cv).agg(["mean"]))


@mistake(of="compare_models")
def sorts_the_names(models, X, y, cv):
    """Your models are in alphabetical order. Keep the order of the dictionary."""
    return lengthen(wide_scores(models, X, y, cv)[sorted(models)])


@mistake(of="compare_models")
def goes_fold_by_fold(models, X, y, cv):
    """Your rows go fold by fold. All the rows of one model should come before the next model's."""
    scores = wide_scores(models, X, y, cv).stack()
    return pd.DataFrame({"model": scores.index.get_level_values(1), "accuracy": scores.to_numpy()})


@mistake(of="compare_models")
def uses_the_default_folds(models, X, y, cv):
    """You did not pass `cv` on, so scikit-learn used five folds of its own."""
    return lengthen(wide_scores(models, X, y, None))


@mistake(of="best_model")
def picks_the_best_fold(scores):
    """You picked the model with the best single fold. Compare their means."""
    return scores.loc[scores["accuracy"].idxmax(), "model"]


@mistake(of="best_model")
def picks_the_best_median(scores):
    """You compared the medians, as a box plot does. The exercise asks for the highest mean."""
    return scores.groupby("model")["accuracy"].median().idxmax()


@mistake(of="best_model")
def returns_the_accuracy(scores):
    """You returned the highest mean itself. Return the name of the model that has it."""
    return scores.groupby("model")["accuracy"].mean().max()


@alternative(of="compare_models")
def row_by_row(models, X, y, cv):
    rows = []
    for name, model in models.items():
        for fit, val in cv.split(X, y):
            accuracy = model.fit(X.iloc[fit], y.iloc[fit]).score(X.iloc[val], y.iloc[val])
            rows.append({"accuracy": accuracy, "model": name})
    return pd.DataFrame(rows)


@alternative(of="compare_models")
def by_concatenating(models, X, y, cv):
    parts = [
        pd.DataFrame({"model": name, "accuracy": cross_validate(model, X, y, cv=cv)["test_score"]})
        for name, model in models.items()
    ]
    return pd.concat(parts).astype({"model": "category"})


@alternative(of="best_model")
def by_the_largest_mean(scores):
    names = np.unique(scores["model"].to_numpy(str))
    return max(names, key=lambda name: scores["accuracy"][scores["model"] == name].mean())


def boxes(groups, names=None):
    _, ax = plt.subplots()
    ax.boxplot(groups, tick_labels=names)
    ax.set_ylabel("accuracy")
    return ax


@mistake(of="plot_model_scores")
def pools_the_models(scores):
    """You drew one box for all the accuracies together. Each model needs its own."""
    return boxes(scores["accuracy"])


@mistake(of="plot_model_scores")
def misnames_the_boxes(scores):
    """The boxes are right, but their names are missing or out of order. `groupby` sorts them."""
    groups = [group for _, group in scores.groupby("model")["accuracy"]]
    return boxes(groups, list(scores["model"].unique()))


@mistake(of="plot_model_scores")
def draws_bars(scores):
    """You drew bars of the means, which hide the spread over the folds. Draw box plots."""
    _, ax = plt.subplots()
    return sns.barplot(scores, x="model", y="accuracy", errorbar=None, ax=ax)


@mistake(of="plot_model_scores")
def leaves_the_accuracy_axis_bare(scores):
    """The boxes are right, but nothing says what their axis measures. pandas leaves it bare."""
    return scores.boxplot(column="accuracy", by="model")


@alternative(of="plot_model_scores")
def boxes_with_pandas(scores):
    return scores.boxplot(column="accuracy", by="model", ylabel="accuracy")


@alternative(of="plot_model_scores")
def boxes_with_seaborn(scores):
    _, ax = plt.subplots()
    sns.boxplot(scores, x="accuracy", y="model", hue="model", ax=ax)
    return sns.stripplot(scores, x="accuracy", y="model", color="black", jitter=False, ax=ax)


@mistake(of="ex11_choice")
def expects_means():
    """That is what `groupby` and `mean` would give. Try `melt` on a small table."""
    return "a"


@mistake(of="ex11_choice")
def expects_a_transpose():
    """That is what `wide.T` would give. Try `melt` on a small table."""
    return "b"


@mistake(of="ex11_choice")
def expects_winners():
    """That would take `idxmax` and `max`. Try `melt` on a small table."""
    return "d"


@alternative(of="ex11_choice")
def ex11_in_capitals():
    return "C"


@alternative(of="ex11_choice")
def ex11_with_spaces():
    return "c\n"
