import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from support.building import code, markdown, notebook

from heldout.reports import notebook as rendering
from heldout.reports.notebook import answer_html, notebook_html
from heldout.reports.text import with_math

PNG = "iVBORw0KGgo" + "A" * 100_000


def show(*cells):
    return BeautifulSoup(notebook_html(notebook(*cells)), "html.parser")


def displaying(data):
    return code("x") | {"outputs": [{"output_type": "display_data", "data": data}]}


def test_formulas_become_mathml():
    page = show(markdown("$\\sqrt{a_i} < b_i$ and $\\text{c<d}$\n\n$$\n\\frac{1}{k}\n$$"))
    assert [math["display"] for math in page("math")] == ["inline", "inline", "block"]
    assert page.msqrt and page.mfrac
    assert [page.mo.string, page.mtext.string] == ["<", "c<d"]


@pytest.mark.parametrize(
    "tex", ["x^", "\\cancelto{0}{x}", "\\def\\a{\\a\\a}\\a", "{" * 3000, "x+" * 3000 + "x"]
)
def test_tex_that_cannot_be_drawn_is_shown_as_typed(tex):
    assert show(markdown(f"${tex}$")).code.string == tex


@pytest.mark.parametrize(
    "typed",
    [
        "When k<n and n>10",
        "If a<b and b>c then a<c",
        "A List<int> of x<y z=3>2",
        "So i<s>0, or <script> in a page",
        "Is x<?y or n</2 or p<q",
    ],
)
@pytest.mark.parametrize("around", ["{}", "**Yes.** {} <b>Surely.</b>", "<div>\n{}\n</div>"])
def test_what_only_looks_like_a_tag_stays_text(typed, around):
    assert typed in show(markdown(around.format(typed))).get_text()


def test_real_tags_still_format():
    source = (
        'x<sup>2</sup><br><font color="red">red</font><!-- note -->\n\n<details open>a</details>'
    )
    page = show(markdown(source))
    assert page.sup and page.br and page.details
    assert page.get_text().split() == ["x2red", "a"]


def test_strokes_boxes_and_operators_keep_their_meaning():
    page = show(markdown(r"$\cancel{x} \boxed{y} \arg\max_k \operatorname*{arg\,min}_k \not= 0$"))
    assert [one["notation"] for one in page.select("[notation]")] == ["updiagonalstrike", "box"]
    assert [one.string for one in page("mo")] == ["arg", "max", "argmin", "=\u0338"]


@pytest.mark.parametrize("line", ["word " * 40, "a"], ids=["characters", "lines"])
def test_a_long_answer_keeps_all_its_text_and_its_pictures(line):
    source = "\n".join(f"{line}{number}" for number in range(1_200)) + "\n![](attachment:a)"
    cell = markdown(source) | {"attachments": {"a": {"image/png": "AAAA"}}}
    page = BeautifulSoup(answer_html([cell]), "html.parser")
    assert page.pre.string == source
    assert page.img["src"] == show(cell).img["src"] == "data:image/png;base64,AAAA"


def test_what_staff_write_has_formulas_and_code_but_no_html():
    page = BeautifulSoup(with_math("$k<n$ <b>or</b> `$a$` for $5 or $6"), "html.parser")
    assert [math.get_text() for math in page("math")] == ["k<n"]
    assert page.get_text() == "k<n <b>or</b> $a$ for $5 or $6"


def test_tables_and_figures_are_kept():
    table = pd.DataFrame({"k": [3, 9]})._repr_html_()
    page = show(displaying({"text/html": table}), displaying({"image/png": PNG + "\n"}))
    assert [cell.string for cell in page("td")] == ["3", "9"]
    assert page.img["src"] == f"data:image/png;base64,{PNG}"
    assert "dataframe" not in page.get_text()


def test_pasted_and_attached_images_are_kept_and_others_are_not_fetched():
    source = f"![](data:image/png;base64,{PNG}) ![](attachment:ä.png) ![](http://a.invalid/b.png)"
    page = show(markdown(source) | {"attachments": {"ä.png": {"image/png": "AAAA"}}})
    assert [image.get("src", "")[22:] for image in page("img")] == [PNG, "AAAA", ""]


def test_a_scripted_output_falls_back_to_its_text():
    page = show(displaying({"text/html": "<div><script>x</script></div>", "text/plain": "Chart"}))
    assert page.select_one(".output").get_text() == "Chart"


def test_a_progress_bar_shows_its_last_state():
    stream = {"output_type": "stream", "name": "stdout", "text": "1%\r\x1b[32m99%\r\ndone"}
    assert show(code("x") | {"outputs": [stream]}).select_one(".output").get_text() == "99%\ndone"


@pytest.mark.parametrize(
    "source",
    [
        "x" * 5_000_000,
        "$$a\n\n" * 5_000,
        "<p>" + "".join(f"<b id={n}>" for n in range(1_000)) + "<p>x" * 4_000,
        "<p><b " + " ".join(f"a{n}=1" for n in range(2_000)) + ">" + "<p>x" * 2_000,
    ],
    ids=["long", "unclosed formulas", "unclosed tags", "many attributes"],
)
def test_costly_markdown_is_shown_plainly(source):
    page = show(markdown(source))
    assert page.pre.string.startswith(source[:1000])
    assert len(str(page)) < 100_000


def test_one_image_cannot_be_multiplied():
    cell = markdown("![](attachment:a)" * 1_500) | {"attachments": {"a": {"image/png": PNG}}}
    assert len(notebook_html(notebook(*[cell] * 3))) < 2_000_000


def test_past_the_time_allowed_the_text_is_still_there(monkeypatch):
    monkeypatch.setattr(rendering, "FORMATTING_SECONDS", -1)
    page = show(markdown("*a*"), displaying({"text/html": "<b>b</b>", "text/plain": "b"}))
    assert [block.string for block in page("pre")] == ["*a*", "x", "b"]


PIECES = [
    *"<>$`\"'\n[]()!{}",
    *["<script>", "<math>", "<mtext>", "<svg>", "<style>", "<table>", "<!--", "<img src=", "<a "],
    *[" onerror=x ", "href=", "javascript:x", "//a.invalid", "\\text{", "\\href{", "\\style{"],
    *["\x1b[1m", "&#27;", "\ud800", "```python\n", "attachment:a", "</div>", " class=total "],
]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_stays_inert(text):
    html = notebook_html(notebook(markdown(text), code(text), displaying({"text/html": text})))
    page = BeautifulSoup(html.encode(), "html.parser")
    assert "\x1b" not in html
    assert not page.select("script, style, svg, [onerror], [style], [src], [href], .total")
    assert len(page.find_all("div", recursive=False)) == 3
