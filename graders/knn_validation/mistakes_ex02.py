from heldout import alternative, mistake


@mistake(of="accuracy_two_ways")
def fits_again(model, X, y):
    """You fitted the model again, on the rows that it was to be scored on. It is already fitted."""
    model.fit(X, y)
    return model.score(X, y), accuracy_score(y, model.predict(X))


@mistake(of="accuracy_two_ways")
def scores_labels_against_themselves(model, X, y):
    """Your second value is always 1. `accuracy_score` compares the labels with the predictions."""
    return model.score(X, y), accuracy_score(y, y)


@mistake(of="accuracy_two_ways")
def scores_predictions_against_themselves(model, X, y):
    """Your first value is always 1. `score` predicts by itself, so give it the true labels."""
    predicted = model.predict(X)
    return model.score(X, predicted), accuracy_score(y, predicted)


@mistake(of="accuracy_two_ways")
def gives_percentages(model, X, y):
    """You returned percentages. An accuracy here is a share, from 0 to 1."""
    return 100 * model.score(X, y), 100 * accuracy_score(y, model.predict(X))


@mistake(of="accuracy_two_ways")
def returns_one_value(model, X, y):
    """You returned one accuracy. Return the pair, even though its two values are equal."""
    return model.score(X, y)


@mistake(of="accuracy_two_ways")
def uses_the_notebooks_data(model, X, y):
    """You scored the notebook's own data. Use the arguments `X` and `y`."""
    return model.score(X_train, y_train), accuracy_score(y_train, model.predict(X_train))


@alternative(of="accuracy_two_ways")
def as_an_array(model, X, y):
    from sklearn import metrics

    by_function = metrics.accuracy_score(y_pred=model.predict(X), y_true=y)
    print("accuracy:", by_function)
    return np.array([model.score(X, y), by_function])


@alternative(of="accuracy_two_ways")
def as_a_named_pair(model, X, y):
    from collections import namedtuple

    right = accuracy_score(y, model.predict(X), normalize=False)
    return namedtuple("Accuracies", "method function")(model.score(X, y), right / len(y))
