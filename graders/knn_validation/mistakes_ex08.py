from heldout import alternative, mistake


@mistake(of="fold_indices")
def counts_folds_from_1(splitter, X, y, fold):
    """You returned the fold before the one asked for. The first fold is number 0."""
    return list(splitter.split(X, y))[fold - 1]


@mistake(of="fold_indices")
def always_the_first_fold(splitter, X, y, fold):
    """You returned the first fold, whatever `fold` was."""
    return next(splitter.split(X, y))


@mistake(of="fold_indices")
def swaps_the_pair(splitter, X, y, fold):
    """Your pair is the wrong way round. The training positions come first."""
    return list(splitter.split(X, y))[fold][::-1]


@mistake(of="fold_indices")
def returns_the_rows(splitter, X, y, fold):
    """You returned the rows of `X` themselves. The exercise asks for their positions."""
    training, validation = list(splitter.split(X, y))[fold]
    return X[training], X[validation]


@mistake(of="fold_indices")
def sorts_the_positions(splitter, X, y, fold):
    """You sorted the positions. Keep them in the order that the splitter gives."""
    return [np.sort(positions) for positions in list(splitter.split(X, y))[fold]]


def score_tables(X, y, k_values, splitter, model=None):
    runs = [
        cross_validate((model or make_knn)(k), X, y, cv=splitter, return_train_score=True)
        for k in k_values
    ]
    return [np.array([run[f"{part}_score"] for run in runs]) for part in ["train", "test"]]


def search_result(k_values, merits, train, test):
    return {"best_k": k_values[np.argmax(merits)], "train_scores": train, "test_scores": test}


@mistake(of="manual_grid_search")
def has_a_row_per_fold(X, y, k_values, splitter):
    """Your tables are transposed. Each k should have a row, and each fold a column."""
    train, test = score_tables(X, y, k_values, splitter)
    return search_result(k_values, test.mean(axis=1), train.T, test.T)


@mistake(of="manual_grid_search")
def chooses_by_training_score(X, y, k_values, splitter):
    """You chose k by the training scores, which favour a model that memorises."""
    train, test = score_tables(X, y, k_values, splitter)
    return search_result(k_values, train.mean(axis=1), train, test)


@mistake(of="manual_grid_search")
def chooses_by_the_best_fold(X, y, k_values, splitter):
    """You chose the k with the best single fold. Compare the means over all the folds."""
    train, test = score_tables(X, y, k_values, splitter)
    return search_result(k_values, test.max(axis=1), train, test)


@mistake(of="manual_grid_search")
def weighs_folds_by_size(X, y, k_values, splitter):
    """You gave larger folds more weight in the choice of k. Each fold should count equally."""
    train, test = score_tables(X, y, k_values, splitter)
    sizes = [len(validation) for _, validation in splitter.split(X, y)]
    return search_result(k_values, (test @ sizes).round(), train, test)


@mistake(of="manual_grid_search")
def largest_k_wins_the_search(X, y, k_values, splitter):
    """Of several equally good k you took the largest. The smallest should win."""
    train, test = score_tables(X, y, k_values, splitter)
    return search_result(k_values[::-1], test.mean(axis=1)[::-1], train, test)


@mistake(of="manual_grid_search")
def scales_before_the_folds(X, y, k_values, splitter):
    """You scaled all the rows first, so each validation fold leaks into the model that it tests."""
    X = StandardScaler().fit_transform(X)
    train, test = score_tables(X, y, k_values, splitter, KNeighborsClassifier)
    return search_result(k_values, test.mean(axis=1), train, test)


@mistake(of="manual_grid_search")
def makes_its_own_folds(X, y, k_values, splitter):
    """You passed on only the number of folds, so the rows were split anew. Use the splitter."""
    train, test = score_tables(X, y, k_values, splitter.get_n_splits())
    return search_result(k_values, test.mean(axis=1), train, test)


@mistake(of="manual_grid_search")
def calls_grid_search_cv(X, y, k_values, splitter):
    """Your numbers are right, but `GridSearchCV` found them. This exercise is to search by hand."""
    grid = {"knn__n_neighbors": k_values}
    search = GridSearchCV(make_knn(1), grid, cv=splitter, return_train_score=True).fit(X, y)
    table = pd.DataFrame(search.cv_results_)
    train, test = (table.filter(regex=rf"\d_{part}_score").to_numpy() for part in ["train", "test"])
    return search_result(k_values, table["mean_test_score"], train, test)


@alternative(of="fold_indices")
def by_walking_the_folds(splitter, X, y, fold):
    for number, (training, validation) in enumerate(splitter.split(X, y)):
        if number == fold:
            return [training.tolist(), validation.tolist()]


@alternative(of="manual_grid_search")
def with_two_loops(X, y, k_values, splitter):
    # Gives the same as GridSearchCV(make_knn(1), grid, cv=splitter).
    train, test = np.zeros((2, len(k_values), splitter.get_n_splits()))
    for column, (fit, val) in enumerate(splitter.split(X, y)):
        for row, k in enumerate(k_values):
            model = make_knn(k).fit(X[fit], y[fit])
            train[row, column] = model.score(X[fit], y[fit])
            test[row, column] = model.score(X[val], y[val])
    return search_result(k_values, test.sum(axis=1), train.tolist(), test.tolist())


@alternative(of="manual_grid_search")
def with_validation_curve(X, y, k_values, splitter):
    from sklearn.model_selection import validation_curve

    tables = validation_curve(
        make_knn(1), X, y, param_name="knn__n_neighbors", param_range=k_values, cv=splitter
    )
    train, test = (pd.DataFrame(table, index=k_values) for table in tables)
    return {"test_scores": test, "train_scores": train, "best_k": test.mean(axis=1).idxmax()}


@mistake(of="ex08_choice")
def counts_splits_from_1():
    """Check how scikit-learn numbers its splits: print the keys of a search's `cv_results_`."""
    return "b"


@mistake(of="ex08_choice")
def takes_the_mean():
    """That entry averages over the folds. What does one column of your table stand for?"""
    return "c"


@mistake(of="ex08_choice")
def takes_the_training_scores():
    """Check on which rows the scores in that entry were measured."""
    return "d"


@alternative(of="ex08_choice")
def ex08_in_capitals():
    return "A"


@alternative(of="ex08_choice")
def ex08_with_spaces():
    return " a"
