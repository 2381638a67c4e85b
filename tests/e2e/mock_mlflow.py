"""A small MLflow server on loopback, with the real one's limits and ways to make it misbehave."""

import json
import posixpath
import re
import ssl
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

Json = dict[str, Any]


class RefusedError(Exception):
    """The arguments are the HTTP status and MLflow's error code."""


@dataclass
class MockRun:
    name: str
    experiment: str
    statuses: list[str] = field(default_factory=lambda: ["RUNNING"])
    params: list[tuple[str, str]] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)
    metrics: list[Json] = field(default_factory=list)

    @property
    def points(self) -> dict[tuple[str, int], float]:
        in_order = sorted(self.metrics, key=lambda each: each["timestamp"])
        return {(each["key"], each["step"]): float(each["value"]) for each in in_order}


def is_valid(entry: Json) -> bool:
    key = entry["key"]
    is_path = posixpath.normpath(key) == key and not key.startswith(("..", "/"))
    fits = len(key) <= 250 and len(str(entry["value"])) <= 6000
    return is_path and fits and bool(re.fullmatch(r"[/\w.\- ]+", key))


class Handler(BaseHTTPRequestHandler):
    server: "MockMlflow"

    def answer(self) -> None:
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = url.path.removeprefix("/api/2.0/mlflow/")
        authorization = self.headers.get("Authorization")
        self.server.requests.append((call, authorization, body.decode()))
        self.server.awake.wait()
        try:
            if self.server.refusal or len(body) > 1_000_000:
                raise RefusedError(self.server.refusal or 400, "INTERNAL_ERROR")
            serve = getattr(self.server, re.sub("[/-]", "_", call))
            status, reply = 200, serve(**(json.loads(body) if body else dict(parse_qsl(url.query))))
        except RefusedError as error:
            status, code = error.args
            reply = {"error_code": code, "message": f"refused, with {authorization}"}
        if call == self.server.loses_answer_to:
            self.server.loses_answer_to = None
            return
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply or {}).encode())

    do_GET = do_POST = answer

    def log_message(self, *_: Any) -> None:
        pass


class MockMlflow(ThreadingHTTPServer):
    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.uri = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.experiments: list[str] = []
        self.runs: dict[str, MockRun] = {}
        self.requests: list[tuple[str, str | None, str]] = []
        self.refusal: int | None = None  # an HTTP status for every request
        self.loses_answer_to: str | None = None
        self.awake = threading.Event()
        self.awake.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.awake.set()
        self.shutdown()
        self.server_close()

    @property
    def only_run(self) -> MockRun:
        (run,) = self.runs.values()
        return run

    def find(self, run_id: str) -> MockRun:
        if run_id not in self.runs:
            raise RefusedError(404, "RESOURCE_DOES_NOT_EXIST")
        return self.runs[run_id]

    def experiments_get_by_name(self, experiment_name: str) -> Json:
        if experiment_name not in self.experiments:
            raise RefusedError(404, "RESOURCE_DOES_NOT_EXIST")
        return {"experiment": {"experiment_id": str(self.experiments.index(experiment_name))}}

    def experiments_create(self, name: str) -> Json:
        if name in self.experiments:
            raise RefusedError(400, "RESOURCE_ALREADY_EXISTS")
        self.experiments.append(name)
        return {"experiment_id": str(self.experiments.index(name))}

    def runs_create(self, experiment_id: str, run_name: str, tags: list[Json], **_: int) -> Json:
        run = MockRun(run_name, self.experiments[int(experiment_id)])
        self.runs[str(id(run))] = run
        self.runs_log_batch(str(id(run)), tags=tags)
        return {"run": {"info": {"run_id": str(id(run))}}}

    def runs_search(self, experiment_ids: list[str], filter: str) -> Json:
        key, value = re.findall(r"tags\.(\w+) = '(.*)'", filter)[0]
        found = [name for name, run in self.runs.items() if run.tags.get(key) == value]
        return {"runs": [{"info": {"run_id": name}} for name in found]}

    def runs_update(self, run_id: str, status: str, **_: int) -> None:
        self.find(run_id).statuses.append(status)

    def runs_log_batch(self, run_id: str, **lists: list[Json]) -> None:
        run = self.find(run_id)
        metrics, params, tags = (lists.get(name, []) for name in ("metrics", "params", "tags"))
        entries = metrics + params + tags
        fits = len(entries) <= 1000 and max(len(params), len(tags)) <= 100
        changes = any(dict(run.params).get(p["key"], p["value"]) != p["value"] for p in params)
        if changes or not fits or not all(map(is_valid, entries)):
            raise RefusedError(400, "INVALID_PARAMETER_VALUE")
        run.metrics += metrics
        run.params += [(each["key"], each["value"]) for each in params]
        run.tags |= {each["key"]: each["value"] for each in tags}
