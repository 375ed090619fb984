"""Making groups with a roster, and what a TA does about them on the pages."""

from support.lms import run, write_csv


def set_groups(root, rows):
    """`rows` has a student and a group's name in each."""
    roster = write_csv(root / "roster.csv", [("id", "Team"), *rows])
    return run(root, "collect", "hw", "--roster", roster, "--groups", "team")


def student_page(client, student):
    links = client.page("assignments/hw/students").select("#found a")
    return client.page(next(link["href"] for link in links if link.text == student))


def adjust(client, student, points, reason="For their share.", page=None):
    form = (page or student_page(client, student)).select_one("#adjustment form")
    hidden = {field["name"]: field["value"] for field in form.select("[type=hidden]")}
    return client.post(form["action"], **hidden, points=points, reason=reason)


def decide(client, choice, student, team="", page=None):
    """Presses the button beside that student, on the page of group work."""
    cards = (page or client.page("assignments/hw/teams")).select(".team")
    selector = f"[name={choice}][value={student}]"
    form = next(one.form for one in cards if one.select(selector) and team in one.h2.text)
    return client.post(form["action"], version=form.input["value"], **{choice: student})
