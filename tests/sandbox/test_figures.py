import base64
import io

import pytest
from PIL import Image
from support.engine import running

from heldout.model.assignment import Limits, Sandbox


@pytest.mark.parametrize(
    ("extra", "is_wider"),
    [("", False), ("plt.legend(loc='center left', bbox_to_anchor=(1.4, .5))", True)],
)
def test_a_figure_is_shown_once_and_whole(launcher, extra, is_wider):
    launcher.warm(("matplotlib.pyplot",), Sandbox())
    code = f"import matplotlib.pyplot as plt\nplt.plot([1, 2], label='a')\n{extra}\nNone"
    with running(launcher, code, "1", limits=Limits()) as runtime:
        (shown,), (after,) = (cell.outputs for cell in runtime.cells)
    image = Image.open(io.BytesIO(base64.b64decode(shown["data"]["image/png"])))
    assert (image.width > 640) == is_wider
    assert len(image.getcolors(10**6)) > 20
    assert after["data"] == {"text/plain": "1"}
