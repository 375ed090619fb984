"""A running `heldout review`, and a client that uses it as its pages do."""

import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urljoin, urlsplit

import requests
from bs4 import BeautifulSoup
from support.browsing import program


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
        return self.post(form["action"], decisions=[decision(form, **values)])


def decision(form, items=(), **values):
    """What a form for marks sends, with the versions that it was rendered with."""
    fields = form.select("[name=seen]:is([type=hidden], [checked])")
    versions = {int(box["value"]): box["data-version"] for box in form.select("[name=items]")}
    return {
        "question": form.select_one("[name=question]")["value"].split("/"),
        "seen": dict(field["value"].split() for field in fields),
        "items": [versions.get(item, "gone") for item in items],
        "is_group": bool(form.select("[name=is_group]")),
        **values,
    }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


NGINX = """
    daemon off; master_process off; pid nginx.pid; error_log stderr;
    events {{}}
    http {{
        access_log off;
        client_body_temp_path body; proxy_temp_path proxy;
        fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
        server {{
            listen 127.0.0.1:{port};
            location {prefix} {{ proxy_pass http://{behind}; proxy_redirect off; }}
            location / {{ return 404; }}
        }}
    }}
"""


@contextmanager
def proxied(server, folder):
    """The server as seen through nginx, which passes on its prefix only and mends no address."""
    behind, port = urlsplit(server.base), free_port()
    config = folder / "nginx.conf"
    config.write_text(NGINX.format(port=port, prefix=behind.path, behind=behind.netloc))
    command = [program("nginx", "/usr/sbin/nginx"), "-e", "stderr", "-p", folder, "-c", config]
    with subprocess.Popen(command) as nginx:
        try:
            # It writes this file once it listens.
            while not (folder / "nginx.pid").exists():
                assert nginx.poll() is None, "nginx did not start"
                time.sleep(0.02)
            address = server.address.replace(behind.netloc, f"127.0.0.1:{port}")
            yield SimpleNamespace(root=server.root, address=address, base=address.partition("?")[0])
        finally:
            nginx.terminate()
