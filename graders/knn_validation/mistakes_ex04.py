from heldout import alternative, mistake


def accuracies_of(X_fit, y_fit, X_score, y_score, k_values, model=None):
    return [(model or make_knn)(k).fit(X_fit, y_fit).score(X_score, y_score) for k in k_values]


def pick(k_values, accuracies):
    return k_values[np.argmax(accuracies)]


def joined(X_train, y_train, X_val, y_val):
    return np.vstack([X_train, X_val]), np.concatenate([y_train, y_val])


@mistake(of="best_k_on_holdout")
def scores_the_training_rows(X_train, y_train, X_hold, y_hold, k_values):
    """You scored the model on the rows that it was fitted on, not on the held-out rows."""
    accuracies = accuracies_of(X_train, y_train, X_train, y_train, k_values)
    return pick(k_values, accuracies), accuracies


@mistake(of="best_k_on_holdout")
def fits_the_held_out_rows(X_train, y_train, X_hold, y_hold, k_values):
    """You fitted the model on the held-out rows, so they were not held out."""
    accuracies = accuracies_of(X_hold, y_hold, X_hold, y_hold, k_values)
    return pick(k_values, accuracies), accuracies


@mistake(of="best_k_on_holdout")
def scales_with_the_holdout(X_train, y_train, X_hold, y_hold, k_values):
    """Your scaler has seen the held-out rows. It is part of the model, so that is a leak."""
    scale = StandardScaler().fit(np.vstack([X_train, X_hold])).transform
    accuracies = accuracies_of(
        scale(X_train), y_train, scale(X_hold), y_hold, k_values, KNeighborsClassifier
    )
    return pick(k_values, accuracies), accuracies


@mistake(of="best_k_on_holdout")
def scales_each_part_by_itself(X_train, y_train, X_hold, y_hold, k_values):
    """You fitted a scaler on the held-out rows. They need the scaling of the training rows."""
    scale = StandardScaler().fit_transform
    accuracies = accuracies_of(
        scale(X_train), y_train, scale(X_hold), y_hold, k_values, KNeighborsClassifier
    )
    return pick(k_values, accuracies), accuracies


@mistake(of="best_k_on_holdout")
def largest_k_wins_on_holdout(X_train, y_train, X_hold, y_hold, k_values):
    """Of several equally good k you took the largest. The smallest should win."""
    accuracies = accuracies_of(X_train, y_train, X_hold, y_hold, k_values)
    return pick(k_values[::-1], accuracies[::-1]), accuracies


@mistake(of="select_then_test")
def tunes_on_the_test_set(X_train, y_train, X_val, y_val, X_test, y_test, k_values):
    """You chose k with the test set, so its accuracy is no longer a fair estimate."""
    k = pick(k_values, accuracies_of(X_train, y_train, X_test, y_test, k_values))
    return k, make_knn(k).fit(*joined(X_train, y_train, X_val, y_val)).score(X_test, y_test)


@mistake(of="select_then_test")
def does_not_refit(X_train, y_train, X_val, y_val, X_test, y_test, k_values):
    """Your k is right, but the final model was fitted without the validation rows."""
    k = pick(k_values, accuracies_of(X_train, y_train, X_val, y_val, k_values))
    return k, make_knn(k).fit(X_train, y_train).score(X_test, y_test)


@mistake(of="select_then_test")
def reports_the_validation_accuracy(X_train, y_train, X_val, y_val, X_test, y_test, k_values):
    """You returned the accuracy that chose k, which is optimistic. Report the test accuracy."""
    accuracies = accuracies_of(X_train, y_train, X_val, y_val, k_values)
    return pick(k_values, accuracies), max(accuracies)


@mistake(of="select_then_test")
def joins_before_choosing(X_train, y_train, X_val, y_val, X_test, y_test, k_values):
    """You added the validation rows to the fit before choosing k. They join only afterwards."""
    X, y = joined(X_train, y_train, X_val, y_val)
    k = pick(k_values, accuracies_of(X, y, X_val, y_val, k_values))
    return k, make_knn(k).fit(X, y).score(X_test, y_test)


@mistake(of="select_then_test")
def refits_with_the_last_k(X_train, y_train, X_val, y_val, X_test, y_test, k_values):
    """You returned the best k, but refitted the model with the last k of your loop."""
    k = pick(k_values, accuracies_of(X_train, y_train, X_val, y_val, k_values))
    model = make_knn(k_values[-1]).fit(*joined(X_train, y_train, X_val, y_val))
    return k, model.score(X_test, y_test)


@mistake(of="select_then_test")
def keeps_the_old_scaler(X_train, y_train, X_val, y_val, X_test, y_test, k_values):
    """You refitted the classifier but kept the first scaler. Refit the whole model."""
    k = pick(k_values, accuracies_of(X_train, y_train, X_val, y_val, k_values))
    scale = StandardScaler().fit(X_train).transform
    X, y = joined(X_train, y_train, X_val, y_val)
    return k, KNeighborsClassifier(k).fit(scale(X), y).score(scale(X_test), y_test)


@mistake(of="select_then_test")
def scales_everything_first(X_train, y_train, X_val, y_val, X_test, y_test, k_values):
    """You scaled all three sets together, so rows that you score have leaked into the model."""
    scale = StandardScaler().fit(np.vstack([X_train, X_val, X_test])).transform
    X_train, X_val, X_test = scale(X_train), scale(X_val), scale(X_test)
    k = pick(
        k_values, accuracies_of(X_train, y_train, X_val, y_val, k_values, KNeighborsClassifier)
    )
    model = KNeighborsClassifier(k).fit(*joined(X_train, y_train, X_val, y_val))
    return k, model.score(X_test, y_test)


@alternative(of="best_k_on_holdout")
def scaled_by_hand(X_train, y_train, X_hold, y_hold, k_values):
    mean, spread = X_train.mean(axis=0), X_train.std(axis=0)
    gaps = ((X_hold - mean) / spread)[:, None] - (X_train - mean) / spread
    votes = y_train[np.linalg.norm(gaps, axis=2).argsort(axis=1)]
    accuracy = {k: np.mean((votes[:, :k].mean(axis=1) > 0.5) == y_hold) for k in k_values}
    return max(accuracy, key=accuracy.get), np.array(list(accuracy.values()))


@alternative(of="select_then_test")
def with_a_predefined_split(X_train, y_train, X_val, y_val, X_test, y_test, k_values):
    from sklearn.model_selection import PredefinedSplit

    split = PredefinedSplit([-1] * len(X_train) + [0] * len(X_val))
    search = GridSearchCV(make_knn(1), {"knn__n_neighbors": k_values}, cv=split)
    search.fit(*joined(X_train, y_train, X_val, y_val))
    return [search.best_params_["knn__n_neighbors"], search.score(X_test, y_test)]


@alternative(of="select_then_test")
def with_one_model(X_train, y_train, X_val, y_val, X_test, y_test, k_values):
    model = make_knn(1).fit(X_train, y_train)
    k = min(k_values, key=lambda k: -model.set_params(knn__n_neighbors=k).score(X_val, y_val))
    model.set_params(knn__n_neighbors=k).fit(np.r_[X_val, X_train], np.r_[y_val, y_train])
    return np.array([k, accuracy_score(y_test, model.predict(X_test))])
