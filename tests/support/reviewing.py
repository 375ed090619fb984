"""A running `heldout review`, and a client that uses it as its pages do."""

import re
import signal
import subprocess
import sys
from urllib.parse import urljoin

import requests
from bs4 import BeautifulSoup


class Server:
    def __init__(self, root, *options):
        self.root = root
        command = [sys.executable, "-m", "heldout", "review", *options]
        self.process = subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True)
        self.address = re.search(r"http://\S+", self.process.stdout.readline())[0]
        self.base = self.address.partition("?")[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(120)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class Client:
    def __init__(self, server, who="ta-1"):
        self.base = server.base
        self.session = requests.Session()
        self.session.trust_env = False
        key = self.page(server.address).select_one("meta[name=write-key]")["content"]
        self.session.headers["X-Heldout-Write"] = key
        self.post("preferences", who=who).raise_for_status()

    def get(self, address):
        return self.session.get(urljoin(self.base, address))

    def page(self, address):
        response = self.get(address)
        response.raise_for_status()
        return BeautifulSoup(response.text, "html.parser")

    def post(self, address, **values):
        return self.session.post(urljoin(self.base, address), json=values)

    def save(self, form, **values):
        """Sends a form for marks, with the versions that it was rendered with."""
        fields = form.select("[name=seen]:is([type=hidden], [checked])")
        return self.post(form["action"], seen=dict(f["value"].split() for f in fields), **values)
