import pytest

pytestmark = pytest.mark.exercise("ex04")

K_VALUES = [1, 3, 7, 12, 19, 35]
CLEAR_WINNERS = [14, 22, 10, 16]  # seeds that give k = 12, 3, 7 and 1


def test_choice_of_k(compare, draw, example):
    """Chooses the k with the best validation accuracy."""
    example("tune_and_refit(X, y, X_new, y_new, [1, 3])", part=0)
    for seed in CLEAR_WINNERS:
        compare.using(part=0)("tune_and_refit", *draw(60, seed), *draw(30, seed + 1), K_VALUES)


def test_ties(compare, draw):
    """Finds the best k, and the largest of them on a tie."""
    for seed, k_values in [(42, K_VALUES), (48, [1, 3, 7, 12, 35])]:
        compare.using(part=0)("tune_and_refit", *draw(60, seed), *draw(30, seed + 1), k_values)


@pytest.mark.weight(2)
def test_refit(student, reference, compare, draw):
    """Returns a model with that k, fitted on the training and validation rows together."""
    X_new, _ = draw(200, 0)
    for seed in CLEAR_WINNERS:
        arguments = *draw(60, seed), *draw(30, seed + 1), K_VALUES
        _, model = student.tune_and_refit(*arguments)
        _, expected = reference.tune_and_refit(*arguments)
        compare.values(model.predict(X_new), expected.predict(X_new), "your model's predict(X)")
