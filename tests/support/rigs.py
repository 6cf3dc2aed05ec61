"""Real servers and a real browser, all on loopback."""

import contextlib
import http.client
import json
import os
import random
import shutil
import socket
import subprocess
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

from support.project import RIGS, wait_until


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def free_port(offsets=(0,)):
    """It is below the kernel's own range, so no other test is handed it in the meantime."""
    while True:
        port = random.randrange(10000, 20000)
        if not any(is_listening(port + offset) for offset in offsets):
            return port


@contextlib.contextmanager
def serving(command, **options):
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    ) as server:
        try:
            yield
        finally:
            server.kill()


class Gitea:
    """It has the repository o/r, with pull request 1."""

    def __init__(self, port, token):
        self.url, self.token = f"http://127.0.0.1:{port}", token
        self.env = {
            "GITHUB_API_URL": f"{self.url}/api/v1",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_TOKEN": token,
            "GITHUB_REPOSITORY": "o/r",
        }
        self.call("POST", "/user/repos", name="r", auto_init=True, default_branch="main")
        self.call(
            "POST", "/repos/o/r/contents/a", content="aGkK", branch="main", new_branch="topic"
        )
        self.call("POST", "/repos/o/r/pulls", title="A change", head="topic", base="main")

    def send(self, method, path, **body):
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            f"{self.url}/api/v1{path}",
            json.dumps(body).encode() if body else None,
            headers,
            method=method,
        )
        with urllib.request.urlopen(request) as reply:
            return reply.read().decode()

    def call(self, method, path, **body):
        return json.loads(self.send(method, path, **body) or "null")

    @property
    def comments(self):
        return self.call("GET", "/repos/o/r/issues/1/comments")

    def render(self, markdown):
        """As a comment in the repository. Outside one, Gitea 1.25 crashes on a commit's id."""
        return self.send("POST", "/repos/o/r/markdown", Text=markdown, Mode="comment")


@contextlib.contextmanager
def running_gitea():
    """It refuses to run as root, so it gets a folder of its own."""
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "app.ini").write_text(
            f"[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL=http://127.0.0.1:{port}/\nDISABLE_SSH=true\nOFFLINE_MODE=true\n"
            f"[database]\nDB_TYPE=sqlite3\nPATH={folder}/gitea.db\n[security]\nINSTALL_LOCK=true\n"
            "[cron.update_checker]\nENABLED=false\n[actions]\nENABLED=false\n[log]\nLEVEL=Warn\n"
        )
        command = [shutil.copy(RIGS / "gitea", folder), "-w", folder, "-c", folder / "app.ini"]
        how = {
            "env": {"HOME": name, "USER": "nobody", "PATH": "/usr/bin:/bin"},
            "cwd": folder,
            "text": True,
        }
        if os.geteuid() == 0:
            how |= {"user": 65534, "group": 65534, "extra_groups": []}
            for path in (folder, folder / "app.ini"):
                os.chown(path, 65534, 65534)
        for step in (
            "migrate",
            "admin user create --username o --random-password --email o@example.invalid --must-change-password=false",
            "admin user generate-access-token -u o -t test --scopes all --raw",
        ):
            output = subprocess.check_output([*command, *step.split()], **how)
        with serving([*command, "web"], **how):
            wait_until(lambda: is_listening(port), 120)
            yield Gitea(port, output.split()[-1])


@contextlib.contextmanager
def running_s3():
    """SeaweedFS with the bucket `bucket`. Gives the variables for a writer.

    The key `reader` may not write, and `blind` may not list.
    """
    first = free_port([0, 1, 2, 3, 10000, 10001, 10002, 10003])  # Each has a twin, for gRPC.
    url = f"http://127.0.0.1:{first}"
    with tempfile.TemporaryDirectory() as folder:
        identities = [
            {
                "name": name,
                "credentials": [{"accessKey": name, "secretKey": "open-sesame"}],
                "actions": actions,
            }
            for name, actions in {
                "writer": ["Admin", "Read", "Write", "List"],
                "reader": ["Read", "List"],
                "blind": ["Read", "Write"],
            }.items()
        ]
        Path(folder, "s3.json").write_text(json.dumps({"identities": identities}))
        options = f"""
            server -dir={folder} -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -s3 -s3.port={first}
            -master.port={first + 1} -volume.port={first + 2} -filer.port={first + 3} -s3.port.iceberg=0
            -s3.config={folder}/s3.json -filer.localSocket={folder}/f.sock -s3.localSocket={folder}/s.sock
            -master.volumeSizeLimitMB=256 -volume.max=50 -volume.preStopSeconds=0
        """
        put = [
            "curl",
            "-sf",
            "--aws-sigv4",
            "aws:amz:us-east-1:s3",
            "-u",
            "writer:open-sesame",
            "-H",
            "x-amz-content-sha256: UNSIGNED-PAYLOAD",
            "-X",
            "PUT",
        ]
        with serving([RIGS / "weed", *options.split()], cwd=folder):
            wait_until(lambda: subprocess.run([*put, f"{url}/bucket"]).returncode == 0, 120)
            wait_until(
                lambda: subprocess.run([*put, "-d", "x", f"{url}/bucket/ready"]).returncode == 0,
                120,
            )
            yield {
                "AWS_ENDPOINT_URL": url,
                "AWS_ACCESS_KEY_ID": "writer",
                "AWS_SECRET_ACCESS_KEY": "open-sesame",
            }


def fill_bucket(s3, keys):
    """Makes empty objects through SeaweedFS's filer, which needs no signatures."""
    port = urllib.parse.urlsplit(s3["AWS_ENDPOINT_URL"]).port + 3
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as filer:
        for key in keys:
            filer.request("PUT", urllib.parse.quote(f"/buckets/bucket/{key}"))
            reply = filer.getresponse()
            assert reply.read() and reply.status == 201


def chromium(url, *options):
    with tempfile.TemporaryDirectory() as folder:
        command = """
            chromium --headless --no-sandbox --disable-gpu --disable-background-networking --disable-sync --no-pings
            --disable-component-update --no-first-run --hide-scrollbars --virtual-time-budget=8000
        """.split()  # noqa: SIM905
        command += [
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={folder}",
        ]
        return subprocess.run(
            [*command, *options, url], check=True, capture_output=True, text=True, timeout=300
        ).stdout
