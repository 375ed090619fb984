import numpy as np
import pandas as pd
import pytest

from heldout.leakage import add_outliers, flip_labels, shuffle_labels


@pytest.mark.parametrize("labels", [[0, 1, 1, 0], ["b", "a", "c", "a"], [True, False]])
@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_flipping_changes_every_label_to_another_class(labels, container):
    original = container(labels)
    flipped = flip_labels(original)
    assert type(flipped) is type(original)
    assert list(original) == labels
    assert set(flipped) == set(labels)
    assert all(new != old for new, old in zip(flipped, labels, strict=True))


def test_one_class_cannot_be_flipped():
    with pytest.raises(ValueError, match="two classes"):
        flip_labels([1, 1])


def test_shuffling_is_seeded_and_keeps_the_index():
    labels = pd.Series(list("ab") * 20, index=range(40, 0, -1), dtype="category")
    shuffled = shuffle_labels(labels)
    assert shuffled.equals(shuffle_labels(labels))
    assert not shuffled.equals(labels)
    assert shuffled.index.equals(labels.index)
    assert sorted(shuffled) == sorted(labels)


def test_outliers_change_only_their_cells():
    X = np.arange(6).reshape(3, 2)
    assert add_outliers(X, rows=(0, 2), column=1).tolist() == [[0, 4005], [2, 3], [4, 4005]]
    assert X.max() == 5
    frame = pd.DataFrame({"name": ["a", "b"], "size": [1, 1]}, index=[5, 0])
    assert add_outliers(frame, column="size").to_numpy().tolist() == [["a", 1001], ["b", 1]]
