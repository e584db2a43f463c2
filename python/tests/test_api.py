"""Holds the server to its OpenAPI document."""

import json
import re
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import jsonschema
import pytest
from conftest import TOKEN

HEADERS = {"Authorization": f"Bearer {TOKEN}", "Dabble-Visitor": "0" * 32}


@pytest.fixture
def api(link):
    return link.partition("#")[0] + "v1"


def fetch(url, body=None):
    content = None if body is None else json.dumps(body).encode()
    request = Request(url, content, {**HEADERS, "Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request) as reply:
        return [json.loads(line) for line in reply]


def schemathesis(api, parameters, *options):
    # No schema can say which texts are SQL, or which files can be read, so 422 is a proper reply to a valid request.
    Path("schemathesis.toml").write_text(
        'checks.positive_data_acceptance.expected-statuses = ["2xx", "401", "403", "404", "409", "422"]\n[parameters]\n'
        + "".join(f'{name} = "{value}"\n' for name, value in parameters.items())
    )
    headers = [f"--header={name}: {value}" for name, value in HEADERS.items()]
    command = ["schemathesis", "run", f"{api}/openapi.json", "--checks=all", "--seed=1", "--max-examples=25"]
    ran = subprocess.run([*command, *headers, *options], capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout
    return ran.stdout


def test_schemathesis_passes_on_every_operation(api):
    assert re.search(r"Selected: (\d+)/\1\s+Tested: \1", schemathesis(api, {}))


def test_schemathesis_passes_on_a_conversation_with_a_result(api):
    """Made-up IDs get no further than 404."""
    (conversation,) = fetch(f"{api}/conversations", {})
    (turn,) = fetch(f"{api}/conversations/{conversation['id']}/sql", {"sql": "FROM orders"})
    known = {"conversation_id": conversation["id"], "result_id": turn["result"]["id"], "tool": "inspect_data"}
    schemathesis(api, known, "--exclude-method=DELETE", "--phases=examples,coverage,fuzzing")


def test_each_event_is_as_described(model, monkeypatch, request):
    monkeypatch.setenv("DABBLE_LLM", "openai:test")
    api = request.getfixturevalue("api")
    (document,) = fetch(f"{api}/openapi.json")
    (conversation,) = fetch(f"{api}/conversations", {})
    events = fetch(f"{api}/conversations/{conversation['id']}/ask", {"question": "How many?"})
    assert [event["event"] for event in events] == ["started", "called", "returned", "draft", "finished"]
    for event in events:
        jsonschema.validate(event, {"$ref": "#/components/schemas/Event", "components": document["components"]})
