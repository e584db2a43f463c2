"""These tests run against the installed wheel; `scripts/test-python` sets that up."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOKEN = "a-token-for-these-tests"
ENDLESS = "SELECT count(*) FROM range(1000000000000) t(n) WHERE hash(n) = 7"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("DABBLE_", "OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DABBLE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "home"


@pytest.fixture
def orders():
    path = Path("orders.csv")
    path.write_text("country,amount\nNO,10\nSE,5\nNO,1\n")
    return path


@pytest.fixture
def link(orders):
    """Of a server with a token, whose callers can name no path and no URL."""
    command = ["dabble", "serve", "--port=0", "--max-upload-mb=1", "-d", orders]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env={**os.environ, "DABBLE_TOKEN": TOKEN}
    ) as server:
        yield server.stdout.readline().strip()
        server.terminate()


class Model(BaseHTTPRequestHandler):
    """Speaks Chat Completions. It calls the tool that it is given, with `server.sql`, and then says `server.text`."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != "Bearer test-key":
            return self.send(401, "application/json", '{"error": {"message": "wrong key"}}')
        if request["messages"][-1]["role"] == "tool" or not request.get("tools"):
            delta, reason = {"content": self.server.text}, "stop"
        else:
            names = [tool["function"]["name"] for tool in request["tools"]]
            name = "run_sql" if "run_sql" in names else names[0]
            call = {"name": name, "arguments": json.dumps({"sql": self.server.sql})}
            delta, reason = (
                {"tool_calls": [{"index": 0, "id": "1", "type": "function", "function": call}]},
                "tool_calls",
            )
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}
        self.send(200, "text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")

    def send(self, status, content_type, body):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.sql, server.text = "SELECT 1 AS n", "Done."
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "test-key")
        yield server
        server.shutdown()
