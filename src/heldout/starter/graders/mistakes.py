"""Wrong answers, whose docstrings are hints, and other right ones. `heldout verify` tries each.

Each runs in the notebook in place of `of`, so it can use what the notebook defines.
"""

from heldout import alternative, mistake


@mistake(of="median")
def does_not_sort(values):
    """You took the middle of the values as they came. Sort them first."""
    if not values:
        raise ValueError("no values")
    middle = len(values) // 2
    return (values[middle] + values[-middle - 1]) / 2


@mistake(of="median")
def takes_one_middle_value(values):
    """An even number of values has two in the middle, and the median lies between them."""
    if not values:
        raise ValueError("no values")
    return sorted(values)[len(values) // 2]


@alternative(of="median")
def by_trimming(values):
    if not values:
        raise ValueError("no values")
    rest = sorted(values)
    while len(rest) > 2:
        rest = rest[1:-1]
    return sum(rest) / len(rest)


@mistake(of="anomalies")
def includes_recent_days(past, recent):
    """Your mean includes the recent days. Only the past ones say what is usual."""
    everything = [*past, *recent]
    return [value - sum(everything) / len(everything) for value in recent]


@alternative(of="anomalies")
def with_numpy(past, recent):
    import numpy as np

    return np.array(recent) - np.mean(past)


@mistake(of="plot_days")
def marks_the_position(days, temperatures):
    """You marked the warmest day's position in the list. Look up the day at that position."""
    _, ax = plt.subplots()
    ax.plot(days, temperatures)
    ax.axvline(temperatures.index(max(temperatures)))
    ax.set(xlabel="day", ylabel="temperature")
    return ax


@mistake(of="ex04_choice")
def picks_the_mean():
    """The mean adds up every reading, so it changes when any one does."""
    return "a"
