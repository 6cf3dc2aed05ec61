"""Stands in for GitHub's REST API, on loopback.

Given GitHub's OpenAPI description, it checks each request against it, fills in the fields that a
reply must have, and checks the reply too.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

import jsonschema

TOKEN = "stand-in-token"
PREFIX = "/api/v3"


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

    def reply(self, path, query, body):
        operation = next(
            item["get"]
            for template, item in self.document["paths"].items()
            if re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", template), path)
        )
        assert set(query) <= {self.resolve(p)["name"] for p in operation["parameters"]}
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        body = self.complete(schema, body)
        jsonschema.Draft4Validator(self.document | schema).validate(body)
        return body


class GitHubApi(ThreadingHTTPServer):
    def __init__(self, description=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.description = description and Description(description)
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX}"
        self.env = {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "o/r", "GITHUB_TOKEN": TOKEN}
        self.pull_request = {"number": 7, "title": "A change"}
        self.caches = []
        self.refusals = []  # (status, headers) for the next requests
        self.requests = []
        self.violations = []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        super().__exit__(*details)

    def answer(self, path, query):
        if path == "/repos/o/r/pulls/7":
            return self.pull_request, {}
        assert path == "/repos/o/r/actions/caches"
        found = [cache for cache in self.caches if cache["key"].startswith(query.get("key", ""))]
        page, size = int(query.get("page", 1)), min(int(query.get("per_page", 30)), 100)
        body = {"total_count": len(found), "actions_caches": found[(page - 1) * size : page * size]}
        link = f'<{self.url}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
        return body, {"Link": link} if page * size < len(found) else {}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        api, url = self.server, urlsplit(self.path)
        api.requests.append(self.path)
        path = url.path.removeprefix(PREFIX)
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        try:
            assert self.headers["Authorization"] == f"Bearer {TOKEN}"
            assert self.headers["X-GitHub-Api-Version"] and self.headers["User-Agent"]
            if api.refusals:
                return self.send(*api.refusals.pop(0), {"message": "Not now"})
            body, headers = api.answer(path, query)
            self.send(
                200, headers, api.description.reply(path, query, body) if api.description else body
            )
        except Exception as error:
            api.violations.append(f"{self.path}: {error!r}")
            self.send(400, {}, {})

    def send(self, status, headers, body):
        payload = json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(payload)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass
