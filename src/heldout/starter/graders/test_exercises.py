"""Hidden graders. `student` and `compare` call the notebook's functions in another process.

A test's docstring is its name in the report, and an assert shows only its message.
"""

import csv
from pathlib import Path

import pytest

from heldout.leakage import add_outliers


@pytest.mark.exercise("ex01")  # The grade_id of the cell that holds the points.
@pytest.mark.forbid("statistics", "numpy")
class TestMedian:
    @pytest.mark.weight(2)
    def test_odd_count(self, compare):
        """Finds the middle of unsorted values."""
        compare("median", [7.5, -2.0, 30.0, 4.0, 1.5])  # The solution gives the right result.
        compare("median", [6.0, 9.0, 1.0])

    def test_even_count(self, compare):
        """Takes the mean of the two middle values."""
        compare("median", [8.0, 1.0, 20.0, 3.0])
        compare("median", [2.0, 5.0])

    def test_no_values(self, compare, student):
        """Accepts one value, and raises ValueError for none."""
        compare("median", [4.0])
        with pytest.raises(ValueError):
            student.median([])


@pytest.mark.exercise("ex02")
class TestAnomalies:
    def test_both_signs(self, compare):
        """Measures warmer and colder days from the past mean."""
        compare("anomalies", [3.0, 4.0, 11.0], [7.5, 2.0, 9.0])
        compare("anomalies", [-1.0, -4.0], [0.0])

    def test_no_leak(self, compare):
        """Recent days have no say in what is usual."""
        past, recent = [20.0, 22.0, 27.0], [25.0, 21.0]
        compare.using(part=0).unaffected(
            "anomalies",
            (past, recent),
            (past, add_outliers(recent, rows=[1])),
            because="The first anomaly changed when only another recent day changed.",
        )


@pytest.mark.exercise("ex03")
def test_plot(student):
    """Draws the temperatures, marks the warmest day and labels the axes."""
    days, temperatures = [10, 11, 14, 15], [3.0, 1.5, 8.0, 6.0]
    drawing = student.plot_days(days, temperatures)
    assert drawing.has_curve(days, temperatures), "No curve shows the temperature against the day."
    assert drawing.marks(14), "The warmest day, 14, is not the one marked."
    assert drawing.xlabel and drawing.ylabel, "Label both axes."


@pytest.mark.exercise("ex04")
def test_choice(compare):
    """Chooses the summary that one wild reading leaves alone."""
    compare.choice("ex04_choice")


@pytest.mark.exercise("ex07")
def test_forecast(student, compare):
    """Forecasts days that it has not seen."""
    with Path(__file__).with_name("later_days.csv").open() as file:
        days = [(float(row["today"]), float(row["tomorrow"])) for row in csv.DictReader(file)]
    # Sorted, since in the file's order each answer would be the next question.
    error = sum(abs(student.forecast(today) - answer) for today, answer in sorted(days)) / len(days)
    compare.credit((2.5 - error) / (2.5 - 2.4), f"Its mean error is {error:.2f} degrees.")
