from sklearn.base import clone

from heldout import alternative, mistake


def fold_table(search):
    """The stored validation scores, with a row per k and a column per fold."""
    return pd.DataFrame(search.cv_results_).filter(regex=r"\d_test_score")


@mistake(of="stored_cv_scores")
def gives_the_mean_of_each_k(search):
    """You returned a mean for each k. The exercise asks for each fold's score, for one k."""
    return search.cv_results_["mean_test_score"]


@mistake(of="stored_cv_scores")
def takes_the_first_k(search):
    """These are the scores of the first k in the grid, not of the best."""
    return fold_table(search).iloc[0]


@mistake(of="stored_cv_scores")
def takes_the_best_of_each_fold(search):
    """You took each fold's highest score, whichever k it came from. Keep to the one best k."""
    return fold_table(search).max()


@mistake(of="stored_cv_scores")
def sorts_the_folds_as_text(search):
    """You sorted the folds by name, which puts number 10 before number 2."""
    return fold_table(search).iloc[search.best_index_].sort_index()


@mistake(of="nested_cv_scores")
def validates_only_the_winner(search, X, y, cv):
    """You chose k once, on all the rows, and validated that model. Each fold needs a new search."""
    return cross_val_score(search.fit(X, y).best_estimator_, X, y, cv=cv)


@mistake(of="nested_cv_scores")
def validates_the_bare_pipeline(search, X, y, cv):
    """You cross-validated the pipeline inside the search, so no k was ever chosen."""
    return cross_val_score(search.estimator, X, y, cv=cv)


@mistake(of="nested_cv_scores")
def ignores_the_outer_splitter(search, X, y, cv):
    """You took the outer folds from the search's own splitter. They come from the argument `cv`."""
    return cross_val_score(search, X, y, cv=search.cv)


@mistake(of="nested_cv_scores")
def reports_the_inner_scores(search, X, y, cv):
    """You returned each search's own best score. Score its model on the outer validation rows."""
    return [search.fit(X.iloc[fit], y.iloc[fit]).best_score_ for fit, _ in cv.split(X, y)]


@alternative(of="stored_cv_scores")
def by_rank(search):
    return fold_table(search).loc[search.cv_results_["rank_test_score"].argmin()]


@alternative(of="nested_cv_scores")
def with_an_outer_loop(search, X, y, cv):
    return [
        clone(search).fit(X.iloc[fit], y.iloc[fit]).score(X.iloc[val], y.iloc[val])
        for fit, val in cv.split(X, y)
    ]


@alternative(of="nested_cv_scores")
def with_cross_validate(search, X, y, cv):
    return pd.DataFrame(cross_validate(search, X, y, cv=cv, scoring="accuracy"))["test_score"]


@mistake(of="ex10_choice")
def blames_training_scores():
    """Check which scores you read from the search. On which rows were they measured?"""
    return "a"


@mistake(of="ex10_choice")
def blames_randomness():
    """Run the check twice. Does anything change?"""
    return "c"


@mistake(of="ex10_choice")
def blames_the_test_set():
    """Look at the arguments in the check. Which rows does each function get?"""
    return "d"


@alternative(of="ex10_choice")
def ex10_in_capitals():
    return "B"


@alternative(of="ex10_choice")
def ex10_with_spaces():
    return " B "
