"""Stands in for GitHub's REST API, on loopback.

Given GitHub's OpenAPI description, it checks each request against it, fills in the fields that a
reply must have, and checks the reply too.
"""

import collections
import hashlib
import io
import itertools
import json
import re
import threading
import time
import zipfile
from urllib.parse import parse_qs, urlencode, urlsplit

import jsonschema

from support.file_server import FileServer, Quiet, Server

TOKEN = "stand-in-token"
PREFIX = "/api/v3"
BOT = "github-actions[bot]"
# GitHub has these too, but the part of its description that the tests are given does not.
UNDESCRIBED = re.compile(
    r"GET /user|GET /repos/o/r/compare/.*|DELETE /repos/o/r/issues/comments/\d+"
)


def timestamp(days_ago=0, now=None):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime((now or time.time()) - days_ago * 86400))


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            writer.writestr(member, content)
    return archive.getvalue()


class Description:
    def __init__(self, path):
        self.document = json.loads(path.read_text(), object_hook=self.spell_out_nullable)

    @staticmethod
    def spell_out_nullable(schema):
        return {"anyOf": [schema, {"type": "null"}]} if schema.get("nullable") is True else schema

    def resolve(self, node):
        while "$ref" in node or "anyOf" in node:
            if "anyOf" in node:
                node = node["anyOf"][0]
            else:
                _, _, kind, name = node["$ref"].split("/")
                node = self.document["components"][kind][name]
        return node

    def complete(self, schema, given=None):
        schema = self.resolve(schema)
        if schema.get("type") == "object":
            given = given or {}
            fields = schema.get("properties", {})
            keys = {*schema.get("required", []), *given}
            return {key: self.complete(fields.get(key, {}), given.get(key)) for key in keys}
        if schema.get("type") == "array":
            return [self.complete(schema["items"], item) for item in given or []]
        blank = {"string": "", "integer": 0, "number": 0, "boolean": False}.get(schema.get("type"))
        return given if given is not None else schema.get("enum", [blank])[0]

    def validate(self, schema, body):
        jsonschema.Draft4Validator(self.document | schema).validate(body)

    def check(self, request, status, body):
        operation = next(
            item[request.command.lower()]
            for template, item in self.document["paths"].items()
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), request.route)
        )
        assert set(request.query) <= {self.resolve(p)["name"] for p in operation["parameters"]}
        if request.body is not None:
            self.validate(
                operation["requestBody"]["content"]["application/json"]["schema"], request.body
            )
        if status == 404:  # The description leaves it out of some operations.
            return body
        response = self.resolve(operation["responses"][str(status)])
        if status >= 300:
            return body
        schema = response["content"]["application/json"]["schema"]
        body = self.complete(schema, body)
        self.validate(schema, body)
        return body


class GitHubApi(Server):
    def __init__(self, folder, description=None):
        super().__init__(Handler)
        self.description = description and Description(description)
        self.url += PREFIX
        self.env = {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "o/r", "GITHUB_TOKEN": TOKEN}
        self.blobs = FileServer(folder)  # Another address, which must never see the token.
        self.gitea = None  # If set, it answers for comments.
        self.pull_request = {"number": 7, "title": "A change"}
        self.pulls, self.caches, self.runs, self.artifacts, self.jobs, self.comments = (
            [],
            [],
            [],
            [],
            [],
            [],
        )
        self.unindexed = set()  # The runs that a filtered list does not show yet.
        self.branches = {}  # The commits of each.
        self.refusals = []  # (status, headers) for the next requests
        self.refusal_message = "Not now"
        self.may_write = True
        self.first_attempt = {"conclusion": "failure"}
        self.before_creating = lambda: None
        self.requests, self.writes, self.write_times, self.violations = [], [], [], []
        self.ids = itertools.count(1000)
        self.repository_ids = collections.defaultdict(lambda: next(self.ids), {"o/r": 1})
        self.lock = threading.Lock()

    def __exit__(self, *details):
        self.violations += [
            f"the token went to {r.path}" for r in self.blobs.requests if r.headers["Authorization"]
        ]
        self.blobs.__exit__(*details)
        super().__exit__(*details)

    def add_run(
        self,
        id,
        branch="main",
        event="push",
        repository="o/r",
        commit="0" * 40,
        days_ago=0,
        workflow="ci.yml",
        conclusion="success",
        attempt=1,
    ):
        run = {
            "id": id,
            "head_branch": branch,
            "event": event,
            "head_sha": commit,
            "path": workflow,
            "conclusion": conclusion,
            "run_attempt": attempt,
            "created_at": timestamp(days_ago),
        }
        self.runs.insert(
            0,
            run
            | {"repository": {"full_name": "o/r"}, "head_repository": {"full_name": repository}},
        )

    def add_artifact(self, run_id, name, content, expired=False, file_name=None, days_ago=0):
        """`content` is a zip archive or its files; or with a `file_name`, that file's bytes."""
        run = next(run for run in self.runs if run["id"] == run_id)
        payload = content if isinstance(content, bytes) else zipped(content)
        origin = {
            "id": run_id,
            "repository_id": 1,
            "head_repository_id": self.repository_ids[run["head_repository"]["full_name"]],
            "head_branch": run["head_branch"],
        }
        artifact = {
            "id": next(self.ids),
            "name": name,
            "expired": expired,
            "size_in_bytes": len(payload),
            "created_at": timestamp(days_ago),
            "workflow_run": origin,
        }
        self.artifacts.insert(
            0, artifact | {"digest": "sha256:" + hashlib.sha256(payload).hexdigest()}
        )
        (self.blobs.root / str(artifact["id"])).write_bytes(payload)
        self.blobs.names[str(artifact["id"])] = file_name or f"{name}.zip"
        return self.artifacts[0]

    def add_comment(self, body, author=BOT):
        with self.lock:
            self.comments.append({"id": next(self.ids), "body": body, "user": {"login": author}})
            return self.comments[-1]

    def page(self, request, items, member=None):
        number, size = (
            int(request.query.get("page", 1)),
            min(int(request.query.get("per_page", 30)), 100),
        )
        shown = items[(number - 1) * size : number * size]
        link = f'<{self.url}{request.route}?{urlencode(request.query | {"page": number + 1})}>; rel="next"'
        return (
            200,
            {"Link": link} if number * size < len(items) else {},
            {"total_count": len(items), member: shown} if member else shown,
        )

    def runs_of(self, workflow, query):
        fields = {"branch": "head_branch", "event": "event", "head_sha": "head_sha"}
        wanted = {field: query[key] for key, field in fields.items() if key in query}
        return [
            run
            for run in self.runs
            if run["path"] == workflow
            and wanted.items() <= run.items()
            and not (wanted and run["id"] in self.unindexed)
        ]

    def answer(self, request):
        query = request.query
        if request.route == "/user":
            return 403, {}, {"message": "Resource not accessible by integration"}
        named = [a for a in self.artifacts if query.get("name", a["name"]) == a["name"]]
        match request.route.split("/")[4:]:
            case []:
                return 200, {}, {"default_branch": "main"}
            case ["pulls"]:
                return self.page(
                    request, [p for p in self.pulls if p["head"]["label"] == query["head"]]
                )
            case ["pulls", _]:
                return 200, {}, self.pull_request
            case ["actions", "caches"]:
                return self.page(
                    request,
                    [c for c in self.caches if c["key"].startswith(query["key"])],
                    "actions_caches",
                )
            case ["actions", "workflows", workflow, "runs"]:
                return self.page(request, self.runs_of(workflow, query), "workflow_runs")
            case ["compare", span]:
                branch, commit = span.split("...")
                return 200, {}, {"status": "behind" if commit in self.branches[branch] else "ahead"}
            case ["actions", "runs", id]:
                found = [run for run in self.runs if run["id"] == int(id)]
                return (200, {}, found[0]) if found else (404, {}, {"message": "Not Found"})
            case ["actions", "runs", run, "artifacts"]:
                return self.page(
                    request, [a for a in named if a["workflow_run"]["id"] == int(run)], "artifacts"
                )
            case ["actions", "runs", _, "attempts", "1"]:
                return 200, {}, self.first_attempt
            case ["actions", "runs", run, "jobs"]:
                jobs = [job for job in self.jobs if job.get("run_id", int(run)) == int(run)]
                return self.page(request, jobs, "jobs")
            case ["actions", "artifacts"]:
                return self.page(request, named, "artifacts")
            case ["actions", "artifacts", id, *download]:
                (artifact,) = [a for a in self.artifacts if a["id"] == int(id)]
                if download and artifact["expired"]:
                    return 410, {}, {"message": "Artifact has expired"}
                return (
                    (
                        302,
                        {"Location": f"{self.blobs.url}/{id}?sig=signed-{len(self.requests)}"},
                        {},
                    )
                    if download
                    else (200, {}, artifact)
                )
            case ["issues", *rest]:
                return self.answer_for_comments(request, rest[-1])
        raise AssertionError("no such route")

    def answer_for_comments(self, request, id):
        if request.command == "GET":
            return self.page(request, list(self.comments))
        assert len((request.body or {}).get("body", "").encode()) <= 65536
        self.writes.append((request.command, request.route))
        self.write_times.append(time.monotonic())
        if request.command == "POST":
            self.before_creating()
            return 201, {}, self.add_comment(request.body["body"])
        with self.lock:
            for comment in [c for c in self.comments if c["id"] == int(id)]:
                comment.update(request.body) if request.body else self.comments.remove(comment)
                return 200 if request.body else 204, {}, comment if request.body else None
        return 404, {}, {"message": "Not Found"}


class Handler(Quiet):
    def handle_any(self):
        api, url = self.server, urlsplit(self.path)
        api.requests.append(self.path)
        self.route = url.path.removeprefix(PREFIX)
        self.query = {name: values[0] for name, values in parse_qs(url.query).items()}
        raw = self.rfile.read(int(self.headers["Content-Length"] or 0))
        try:
            self.body = json.loads(raw) if raw else None
            assert self.headers["Authorization"] == f"Bearer {TOKEN}"
            assert self.headers["X-GitHub-Api-Version"] and self.headers["User-Agent"]
            if api.refusals:
                return self.send(*api.refusals.pop(0), {"message": api.refusal_message})
            if self.command != "GET" and not api.may_write:
                return self.send(403, {}, {"message": "Resource not accessible by integration"})
            if api.gitea and ("/issues/" in self.route or self.route == "/user"):
                return self.send(
                    200, {}, api.gitea.call(self.command, self.route, **self.body or {})
                )
            status, headers, body = api.answer(self)
            if api.description and not UNDESCRIBED.fullmatch(f"{self.command} {self.route}"):
                body = api.description.check(self, status, body)
            self.send(status, headers, body)
        except Exception as error:
            api.violations.append(f"{self.path}: {error!r}"[:2000])
            self.send(400, {}, {})

    do_GET = do_POST = do_PATCH = do_DELETE = handle_any

    def send(self, status, headers, body):
        payload = b"" if body is None else json.dumps(body).encode()
        self.reply(status, headers | {"Content-Length": len(payload)})
        self.wfile.write(payload)
