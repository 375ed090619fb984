"""`heldout serve` beside the real things: a browser, JupyterLab, JupyterHub, TLS and Dask."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import zipfile
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from certipy import Certipy
from distributed import LocalCluster
from playwright.sync_api import expect
from support.browsing import HOSTILE_HTML, in_both_browsers, program
from support.building import code
from support.reviewing import decision, free_port
from support.serving import (
    HINT,
    RIGHT,
    SQUARES,
    Served,
    build_course,
    command,
    environment,
    eventually,
    in_hours,
    read_rows,
    saved,
    work,
)

pytestmark = pytest.mark.system
expect.set_options(timeout=60_000)

CHECK = "import heldout_client; heldout_client.check()"
SUBMIT = "import heldout_client; heldout_client.submit()"
NGINX_FOLDERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
# The cells of `lab_notebook`.
ANSWER, CHECKING, ESSAY, SUBMITTING = 1, 3, 8, 9


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    dues = {"hw": in_hours(48), "old": in_hours(-2)}
    config = f"c.Heldout.due_dates = {dues}\nc.Heldout.late_percent_per_day = 10"
    root = build_course(tmp_path_factory.mktemp("served"), dues, config)
    for name in dues:
        command(root, "publish", name)
    with Served(root, "--jobs", "1") as server:
        server.invite(["in-lab", "in-chromium", "in-firefox", "unsaved"], "--staff", "Sample TA")
        yield server


def from_manual(language, changes):
    """Its example in that language, with this machine's paths and ports."""
    manual = (Path(__file__).parents[2] / "docs/serving.md").read_text(encoding="utf-8")
    example = re.search(rf"```{language}\n(.*?)```", manual, re.S)[1]
    assert all(text in example for text in changes)
    return re.sub("|".join(map(re.escape, changes)), lambda found: str(changes[found[0]]), example)


def lab_notebook(folder, download):
    zipfile.ZipFile(io.BytesIO(download)).extractall(folder)
    content = json.loads((path := folder / "hw/hw.ipynb").read_text())
    content["cells"].insert(CHECKING, code(CHECK) | {"id": "checking"})
    content["cells"].append(code(SUBMIT) | {"id": "submitting"})
    path.write_text(json.dumps(content))
    return path


@contextmanager
def running(folder, address, *arguments):
    """A Jupyter program, with all its settings and data in that folder."""
    places = ("HOME", "XDG_CONFIG_HOME", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "IPYTHONDIR")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = environment(PATH=path, **{name: folder / name.lower() for name in places})
    with (folder / "log").open("w") as log:
        options = {"cwd": folder, "env": env, "stdout": log, "stderr": log}
        process = subprocess.Popen([sys.executable, "-m", *arguments], **options)
    session = requests.Session()
    session.trust_env = False

    def is_up():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(requests.ConnectionError):
            return session.get(address, allow_redirects=False).status_code < 400

    try:
        eventually(is_up)
        yield
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait(60)


OFFLINE_LAB = [
    "--allow-root",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
]


class Lab:
    def __init__(self, page, address):
        self.page = page
        page.goto(address)
        expect(page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]")).to_be_visible()

    def cell(self, position):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(position)

    def run(self, position, text=None):
        """Nothing here saves the notebook."""
        if position == ESSAY:
            self.cell(position).locator(".jp-MarkdownOutput").dblclick()
        self.cell(position).locator(".cm-content").click()
        if text:
            self.page.keyboard.press("Control+a")
            self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Control+Enter")
        return self.cell(position).locator(".jp-OutputArea")


def test_in_jupyterlab_from_a_hint_to_the_published_mark(served, tab, tmp_path):
    student, link = served.person("in-lab"), served.links["in-lab"]
    path, port = lab_notebook(tmp_path / "home", student.get("my/hw/download").content), free_port()
    base, page = f"http://127.0.0.1:{port}", tab(viewport={"width": 1200, "height": 1500})
    options = [f"--port={port}", "--ip=127.0.0.1", "--no-browser", "--IdentityProvider.token=t"]
    with running(tmp_path, f"{base}/api", "jupyterlab", *options, *OFFLINE_LAB, "home"):
        lab = Lab(page, f"{base}/lab/tree/hw/hw.ipynb?token=t")
        lab.run(ANSWER, SQUARES)
        output = lab.run(CHECKING)
        output.locator("input[type=password]").fill(link)
        page.keyboard.press("Enter")
        expect(output).to_contain_text(HINT)
        expect(output).to_contain_text("9 checks left")
        expect(output).to_contain_text("not handed in yet")
        expect(output).not_to_contain_text("What you added")

        lab.run(ANSWER, RIGHT)
        expect(lab.run(CHECKING)).to_contain_text("Doubling passed")
        lab.run(ESSAY, "Twice is twice.")
        expect(lab.run(SUBMITTING)).to_contain_text("hw is handed in")
    handed_in = (served.root / "submitted/in-lab/hw/hw.ipynb").read_text()
    assert "Twice is twice." in handed_in
    assert link.partition("=")[2] not in handed_in + path.read_text()

    staff = served.person("Sample TA")
    form = eventually(lambda: staff.page("assignments/hw/mark").select_one("#marking"))
    assert staff.post(form["action"], decisions=[decision(form, score=2.5)]).ok
    assert command(served.root, "publish", "hw", "--marks", "--force")[0] == 0
    command(served.root, "export", "hw", "--output", "marks.csv")
    (row,) = (row for row in read_rows(served.root / "marks.csv") if row["student"] == "in-lab")
    page.goto(link)
    page.get_by_role("link", name=re.compile("^hw")).click()
    assert row["total"] == "6.5"
    expect(page.locator("#standing .score")).to_have_text("6.5 / 8")

    page.get_by_label("Exercise").select_option(label="In words")
    page.get_by_label("Your question").fill(HOSTILE_HTML)
    page.get_by_role("button", name="Send to the TAs").click()
    expect(page.locator("#enquiries")).to_contain_text(HOSTILE_HTML)
    ta = tab()
    ta.goto(served.links["Sample TA"])
    ta.goto(f"{served.base}assignments/hw/")
    ta.locator("#questions a", has_text="<script>").click()
    ta.get_by_label("Your reply").fill("It lacks a reason.")
    ta.get_by_role("button", name="Send the reply").click()
    expect(ta.locator(".enquiry")).to_contain_text("Sample TA replied")
    page.reload()
    expect(page.locator("#enquiries")).to_contain_text("It lacks a reason.")
    assert "ran" not in (page.title(), ta.title())
    page.get_by_role("link", name="Read your report").click()
    expect(page.locator(".total")).to_have_text("6.5 / 8")
    command(served.root, "publish", "hw", "--marks", "--withdraw")


def test_an_editor_that_cannot_save_is_told_of_unsaved_code(served, tmp_path):
    path = lab_notebook(tmp_path, served.person("unsaved").get("my/hw/download").content)
    fixed = work(RIGHT)
    fixed["cells"].insert(CHECKING, code(CHECK))
    (tmp_path / "fixed").write_text(json.dumps(fixed))
    script = f"""if True:
        import shutil, heldout_client
        from IPython.core.interactiveshell import InteractiveShell
        heldout_client.remember({served.links["unsaved"]!r})
        run = lambda code: InteractiveShell.instance().run_cell(code, store_history=True)
        run({RIGHT!r})
        run("import heldout_client; heldout_client.check('ex1')")
        print("SAVING", flush=True)
        shutil.copy("../fixed", "hw.ipynb")
        run("import heldout_client; heldout_client.check('ex1')")
    """
    env = environment(XDG_CONFIG_HOME=tmp_path, IPYTHONDIR=tmp_path, PYTHONUNBUFFERED=1)
    options = {"cwd": path.parent, "env": env, "text": True, "stderr": subprocess.STDOUT}
    said = subprocess.check_output([sys.executable, "-c", script], **options)

    before, after = said.split("SAVING")
    assert "You have run code that is not in hw.ipynb" in before
    assert "Doubling" not in before
    assert "Doubling: passed (9 checks left today)" in after
    assert "as it was last saved" in after


@in_both_browsers
def test_on_a_phone_by_keyboard_a_student_checks_and_hands_in_late(served, browser, tab, tmp_path):
    name, page = f"in-{browser.browser_type.name}", tab(viewport={"width": 360, "height": 740})
    served.person(name).hand_in(saved(SQUARES), assignment="old")
    folder = served.root / "submitted" / name / "old"
    (folder / "timestamp.txt").write_text(in_hours(-3))
    page.goto(served.links[name])
    page.get_by_role("link", name=re.compile("^old")).press("Enter")

    def send(data, button):
        (path := tmp_path / f"old ({len(data)}).ipynb").write_bytes(data)
        page.locator("input[type=file]").set_input_files(path)
        page.get_by_role("button", name=button).press("Enter")

    send(saved(SQUARES)[:99], "Hand in")
    expect(page.locator("#reply")).to_contain_text("cut short")
    send(saved(f"def double(x):\n    1 / 0 # {HOSTILE_HTML[:150]}"), "Check my work")
    expect(page.locator("#reply")).to_contain_text("ZeroDivisionError")
    expect(page.locator("#reply pre")).to_contain_text("<script>")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.locator("#history")).to_contain_text("9 left")

    send(saved(RIGHT), "Hand in")
    expect(page.locator("dialog")).to_contain_text("1 day late, which costs 10%")
    page.keyboard.press("Enter")
    expect(page.locator("#reply")).to_contain_text("Nothing was handed in")
    assert (folder / "old.ipynb").read_bytes() == saved(SQUARES)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    page.get_by_role("button", name="Hand in").press("Enter")
    page.get_by_role("button", name="Replace it").press("Enter")
    expect(page.locator("#standing")).to_contain_text("Handed in 1 day late")
    assert (folder / "old.ipynb").read_bytes() == saved(RIGHT)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.title() != "ran"

    page.get_by_role("button", name="Sign out").press("Enter")
    expect(page.locator("h1")).to_have_text("You are not signed in")


def test_as_a_jupyterhub_service_in_a_browser_and_from_a_kernel(tab, tmp_path):
    root = build_course(tmp_path / "course", ["hw"])
    command(root, "publish", "hw")
    public, api, hub, service = (free_port() for _ in range(4))
    base = f"http://127.0.0.1:{public}"
    changes = {"/srv/course": root, "/srv/venv/bin": Path(sys.executable).parent, "8750": service}
    documented = from_manual(
        "py", changes | {'"user": "heldout",': "", "https://hub.example.edu": base}
    )
    (tmp_path / "jupyterhub_config.py").write_text(f"""{documented}
c.JupyterHub.bind_url = "{base}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{hub}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{api}"
c.JupyterHub.authenticator_class = "dummy"
c.Authenticator.allow_all = True
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = "{tmp_path}/{{username}}"
c.Spawner.args = {OFFLINE_LAB}
""")

    def signed_in(name):
        page = tab(viewport={"width": 1200, "height": 1500})
        page.goto(f"{base}/services/heldout/")
        page.fill("#username_input", name)
        page.fill("#password_input", "any")
        page.keyboard.press("Enter")
        return page

    with running(tmp_path, f"{base}/services/heldout/student.css", "jupyterhub"):
        page = signed_in("student-01")
        expect(page.locator("h1")).to_have_text("Your assignments")
        assert page.request.get(f"{base}/services/heldout/assignments/hw/").status == 404
        download = page.request.get(f"{base}/services/heldout/my/hw/download").body()
        lab_notebook(tmp_path / "student-01", download)
        lab = Lab(page, f"{base}/hub/spawn?next=/user/student-01/lab/tree/hw/hw.ipynb")
        lab.run(ANSWER, SQUARES)
        expect(lab.run(CHECKING)).to_contain_text(HINT)
        expect(lab.run(SUBMITTING)).to_contain_text("hw is handed in")
        assert "x * x" in (root / "submitted/student-01/hw/hw.ipynb").read_text()

        ta = signed_in("ta-1")
        ta.get_by_role("link", name="Now").click()
        expect(ta.locator("#mistakes")).to_contain_text(HINT)
        expect(ta.locator(".who")).to_contain_text("ta-1")
        ta.get_by_role("button", name="Sign out").click()
        expect(ta.locator("#username_input")).to_be_visible()

        forged = tab().request.get(f"{base}/services/heldout/oauth_callback?code=a&state=b.")
        assert forged.status == 401


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    certipy = Certipy(store_dir=str(tmp_path_factory.mktemp("tls")))
    authority = certipy.create_ca("authority")["files"]["cert"]
    files = certipy.create_signed_pair("server", "authority", alt_names=["IP:127.0.0.1"])["files"]
    return SimpleNamespace(authority=authority, certificate=files["cert"], key=files["key"])


def as_student(folder, tls, link, action, name, data):
    (folder / f"{name}.ipynb").write_bytes(data)
    arguments = [sys.executable, "-m", "heldout", action, f"{name}.ipynb", "--link", link]
    env = environment(XDG_CONFIG_HOME=folder, SSL_CERT_FILE=tls.authority)
    options = {"cwd": folder, "env": env, "capture_output": True, "text": True}
    done = subprocess.run(arguments, **options, check=False)
    return done.stdout + done.stderr


def test_with_its_own_tls_and_a_cluster(tls, tmp_path):
    root = build_course(tmp_path / "course", ["hw", "next"])
    own_tls = "--certificate", tls.certificate, "--key", tls.key
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=1, **options) as cluster,
        Served(root, *own_tls, "--scheduler", cluster.scheduler_address) as server,
    ):
        server.invite(["student-01"])
        run = partial(as_student, tmp_path, tls, server.links["student-01"])
        for name in ("hw", "next"):
            command(root, "publish", name)
            assert HINT in run("check", name, saved(SQUARES))
        assert "Doubling: passed" in run("check", "hw", saved(RIGHT))
        assert "hw is handed in" in run("submit", "hw", saved(RIGHT))
        eventually((root / "feedback/student-01/hw/hw.html").exists)


def test_behind_the_manuals_nginx_and_no_other_way(tls, tmp_path):
    root, port = build_course(tmp_path / "course", ["hw"]), free_port()
    command(root, "publish", "hw")
    with Served(root, "--proxy", "127.0.0.1") as server:
        changes = {"443": f"127.0.0.1:{port}", "8750": server.port}
        changes |= {"/etc/ssl/course.pem": tls.certificate, "/etc/ssl/course.key": tls.key}
        temporary = (f"{kind}_temp_path {kind};" for kind in NGINX_FOLDERS)
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
            f"http {{ access_log off; {' '.join(temporary)} {from_manual('nginx', changes)} }}"
        )
        arguments = ["-e", "stderr", "-p", tmp_path, "-c", tmp_path / "nginx.conf"]
        with subprocess.Popen([program("nginx", "/usr/sbin/nginx"), *arguments]) as nginx:
            try:
                eventually((tmp_path / "nginx.pid").exists)
                direct, server.base = server.base, f"https://127.0.0.1:{port}/"
                server.invite(["student-01"])
                session, link = requests.Session(), server.links["student-01"]
                session.trust_env, session.verify = False, tls.authority
                assert "Secure" in session.get(link).history[0].headers["Set-Cookie"]
                assert session.get(link.replace(server.base, direct)).status_code == 403
                large = saved(essay="A long answer. " * 100_000)
                assert "hw is handed in" in as_student(tmp_path, tls, link, "submit", "hw", large)
            finally:
                nginx.terminate()
        second = subprocess.run(server.process.args, cwd=root, capture_output=True, check=False)
        assert b"Another `heldout serve` is running" in second.stderr
        server.process.terminate()
        assert server.process.wait(60) == 0
