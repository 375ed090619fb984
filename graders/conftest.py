"""What all the lessons' graders share."""

import pytest


@pytest.fixture
def any_curve():
    """For marking labels apart from the curve. A plot that ignores its data earns nothing."""

    def draw(plot, arguments, other_arguments):
        drawing, other = plot(*arguments), plot(*other_arguments)
        points = [[trace.xy.tolist() for trace in one.traces] for one in (drawing, other)]
        assert points[0] != points[1], "The plot does not show the data that it is given."
        return drawing

    return draw
