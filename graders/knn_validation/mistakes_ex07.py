from heldout import alternative, mistake


def error_table(k_values, train_errors, test_errors):
    table = pd.DataFrame({"k": k_values, "train_error": train_errors, "test_error": test_errors})
    return table.assign(flexibility=1 / table["k"])


def error_rates(X_fit, y_fit, X, y, k_values, model=None):
    return np.array([1 - (model or make_knn)(k).fit(X_fit, y_fit).score(X, y) for k in k_values])


@mistake(of="error_curves")
def gives_accuracies(X_train, y_train, X_test, y_test, k_values):
    """Your error columns hold accuracies. The error rate is the share of rows that are wrong."""
    train = error_rates(X_train, y_train, X_train, y_train, k_values)
    test = error_rates(X_train, y_train, X_test, y_test, k_values)
    return error_table(k_values, 1 - train, 1 - test)


@mistake(of="error_curves")
def fits_again_on_the_test_rows(X_train, y_train, X_test, y_test, k_values):
    """You fitted again on the test rows, so your test error is another training error."""
    train = error_rates(X_train, y_train, X_train, y_train, k_values)
    return error_table(k_values, train, error_rates(X_test, y_test, X_test, y_test, k_values))


@mistake(of="error_curves")
def swaps_the_errors(X_train, y_train, X_test, y_test, k_values):
    """Your two error columns are swapped. For k = 1 it is the training error that is 0."""
    train = error_rates(X_train, y_train, X_train, y_train, k_values)
    return error_table(k_values, error_rates(X_train, y_train, X_test, y_test, k_values), train)


@mistake(of="error_curves")
def scales_with_the_test_rows(X_train, y_train, X_test, y_test, k_values):
    """Your scaler has seen the test rows. It is part of the model, so that is a leak."""
    scale = StandardScaler().fit(np.vstack([X_train, X_test])).transform
    fit = scale(X_train), y_train
    train = error_rates(*fit, *fit, k_values, KNeighborsClassifier)
    test = error_rates(*fit, scale(X_test), y_test, k_values, KNeighborsClassifier)
    return error_table(k_values, train, test)


@mistake(of="error_curves")
def errors_without_scaling(X_train, y_train, X_test, y_test, k_values):
    """You left out the scaler, so the feature with the largest units decides. Use `make_knn`."""
    train = error_rates(X_train, y_train, X_train, y_train, k_values, KNeighborsClassifier)
    test = error_rates(X_train, y_train, X_test, y_test, k_values, KNeighborsClassifier)
    return error_table(k_values, train, test)


@mistake(of="error_curves")
def sorts_by_flexibility(X_train, y_train, X_test, y_test, k_values):
    """Your rows are in reverse. Keep the order of `k_values`."""
    train = error_rates(X_train, y_train, X_train, y_train, k_values)
    test = error_rates(X_train, y_train, X_test, y_test, k_values)
    return error_table(k_values, train, test).sort_values("flexibility")


@alternative(of="error_curves")
def by_counting_wrong_rows(X_train, y_train, X_test, y_test, k_values):
    def row(k):
        predict = make_knn(k).fit(X_train, y_train).predict
        return {
            "test_error": np.mean(predict(X_test) != y_test),
            "train_error": np.mean(predict(X_train) != y_train),
            "flexibility": k**-1,
            "k": k,
        }

    return pd.DataFrame(map(row, k_values))


@alternative(of="error_curves")
def by_growing_a_frame(X_train, y_train, X_test, y_test, k_values):
    from sklearn.metrics import zero_one_loss

    table = pd.DataFrame(columns=["k", "flexibility", "train_error", "test_error"])
    for k in k_values:
        model = make_knn(k).fit(X_train, y_train)
        train = zero_one_loss(y_train, model.predict(X_train))
        table.loc[k] = [k, 1 / k, train, zero_one_loss(y_test, model.predict(X_test))]
    return table


def two_curves(x, errors, names=("train", "test")):
    _, ax = plt.subplots()
    ax.plot(x, errors["train_error"], label=names[0])
    ax.plot(x, errors["test_error"], label=names[1])
    ax.set(xlabel="flexibility", ylabel="error")
    return ax


@mistake(of="plot_error_curves")
def plots_against_k(errors):
    """You drew the errors against k. Flexibility is 1/k, which runs the other way."""
    ax = two_curves(errors["k"], errors)
    ax.legend()
    return ax


@mistake(of="plot_error_curves")
def shows_no_legend(errors):
    """No legend is shown. Giving the curves labels is not enough: you must also ask for one."""
    return two_curves(errors["flexibility"], errors)


@mistake(of="plot_error_curves")
def misnames_the_curves(errors):
    """The curves are right, but their names are swapped, or lack the words "train" and "test"."""
    ax = two_curves(errors["flexibility"], errors, names=("test", "train"))
    ax.legend()
    return ax


@mistake(of="plot_error_curves")
def leaves_the_error_axis_bare(errors):
    """Your vertical axis has no label. pandas labels only the horizontal one by itself."""
    return errors.plot(x="flexibility", y=["train_error", "test_error"])


@alternative(of="plot_error_curves")
def errors_with_pandas(errors):
    return errors.plot(x="flexibility", y=["test_error", "train_error"], logx=True, ylabel="error")


@alternative(of="plot_error_curves")
def errors_with_seaborn(errors):
    long = errors.melt("flexibility", ["train_error", "test_error"], "rows", "error")
    _, ax = plt.subplots()
    return sns.lineplot(long, x="flexibility", y="error", hue="rows", style="rows", ax=ax)
