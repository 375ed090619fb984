from heldout import alternative, mistake


def training_accuracies(X, y, k_values):
    return [make_knn(k).fit(X, y).score(X, y) for k in k_values]


@mistake(of="best_k_on_train")
def returns_the_position(X, y, k_values):
    """You returned the position of the best k in the list, not the k that stands there."""
    accuracies = training_accuracies(X, y, k_values)
    return np.argmax(accuracies), accuracies


@mistake(of="best_k_on_train")
def assumes_consecutive_k(X, y, k_values):
    """You worked out k by adding to its position, which holds only for consecutive values."""
    accuracies = training_accuracies(X, y, k_values)
    return k_values[0] + np.argmax(accuracies), accuracies


@mistake(of="best_k_on_train")
def largest_k_wins_on_train(X, y, k_values):
    """Of several equally good k you took the largest. The smallest should win."""
    accuracies = training_accuracies(X, y, k_values)
    return max(zip(accuracies, k_values, strict=True))[1], accuracies


@mistake(of="best_k_on_train")
def skips_scaling_on_train(X, y, k_values):
    """You left out the scaler, so the feature with the largest units decides. Use `make_knn`."""
    accuracies = [KNeighborsClassifier(k).fit(X, y).score(X, y) for k in k_values]
    return k_values[np.argmax(accuracies)], accuracies


@mistake(of="k_window")
def window_by_position(k_values, best_k, width=20):
    """You took the neighbours in the list. On an uneven grid those are not the nearest values."""
    start = max(0, min(k_values.index(best_k) - width // 2, len(k_values) - width))
    return k_values[start : start + width]


@mistake(of="k_window")
def window_as_a_range(k_values, best_k, width=20):
    """You treated `width` as a distance. It is the number of values to return."""
    return [k for k in k_values if abs(k - best_k) <= width // 2]


@mistake(of="k_window")
def window_in_order_of_distance(k_values, best_k, width=20):
    """You have the right values, but in order of distance. Return them in ascending order."""
    return sorted(k_values, key=lambda k: abs(k - best_k))[:width]


@mistake(of="k_window")
def window_prefers_the_larger(k_values, best_k, width=20):
    """Of two values that are equally far from the best k, you took the larger."""
    return sorted(sorted(k_values, key=lambda k: (abs(k - best_k), -k))[:width])


@alternative(of="best_k_on_train")
def with_a_running_best(X, y, k_values):
    scaled = StandardScaler().fit_transform(X)
    best, accuracies = None, ()
    for k in k_values:
        accuracy = np.mean(KNeighborsClassifier(k).fit(scaled, y).predict(scaled) == y)
        if best is None or accuracy > max(accuracies):
            best = k
        accuracies += (accuracy,)
    return [best, accuracies]


@alternative(of="best_k_on_train")
def with_a_series(X, y, k_values):
    accuracies = pd.Series(training_accuracies(X, y, k_values), index=k_values)
    return accuracies.idxmax(), accuracies


@alternative(of="k_window")
def window_by_trimming(k_values, best_k, width=20):
    while len(k_values) > width:
        k_values.pop(0 if best_k - k_values[0] > k_values[-1] - best_k else -1)
    return k_values


@alternative(of="k_window")
def window_by_argsort(k_values, best_k, width=20):
    values = np.array(k_values)
    return np.sort(values[np.argsort(np.abs(values - best_k), kind="stable")[:width]])


def labelled_axes():
    _, ax = plt.subplots()
    ax.set(xlabel="k", ylabel="accuracy")
    return ax


@mistake(of="plot_accuracy_window")
def plots_against_position(k_values, accuracies, best_k):
    """You drew the accuracies against 0, 1, 2 and so on. Give the plot the values of k as well."""
    ax = labelled_axes()
    ax.plot(accuracies)
    ax.axvline(best_k)
    return ax


@mistake(of="plot_accuracy_window")
def marks_the_position(k_values, accuracies, best_k):
    """Your mark stands at the best k's position in the list, not at its value."""
    ax = labelled_axes()
    ax.plot(k_values, accuracies)
    ax.axvline(k_values.index(best_k))
    return ax


@mistake(of="plot_accuracy_window")
def marks_the_highest_point(k_values, accuracies, best_k):
    """You marked the highest point of the curve. Mark the k that is passed as `best_k`."""
    ax = labelled_axes()
    ax.plot(k_values, accuracies)
    ax.axvline(k_values[np.argmax(accuracies)])
    return ax


@mistake(of="plot_accuracy_window")
def marks_nothing(k_values, accuracies, best_k):
    """The curve is right, but nothing shows which k is best. A horizontal line does not."""
    ax = labelled_axes()
    ax.plot(k_values, accuracies)
    return ax


@mistake(of="plot_accuracy_window")
def window_without_labels(k_values, accuracies, best_k):
    """The plot is right, but a reader cannot tell what its axes show. Label both."""
    _, ax = plt.subplots()
    ax.plot(k_values, accuracies)
    ax.axvline(best_k)
    return ax


@alternative(of="plot_accuracy_window")
def window_with_pandas(k_values, accuracies, best_k):
    table = pd.DataFrame({"k": k_values, "accuracy": accuracies})
    ax = table.plot(x="k", y="accuracy", ylabel="accuracy")
    table[table["k"] == best_k].plot.scatter(x="k", y="accuracy", color="red", ax=ax)
    return ax


@alternative(of="plot_accuracy_window")
def window_with_seaborn(k_values, accuracies, best_k):
    plt.figure()
    ax = sns.lineplot(x=k_values, y=accuracies, marker="o")
    plt.plot([best_k], [accuracies[k_values.index(best_k)]], "r*", markersize=15)
    plt.xlabel("neighbours")
    plt.ylabel("share right")
    plt.show()
    return ax
