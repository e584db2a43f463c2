"""Has `dabble ask` answer a question through ten streamed steps, against a server of each protocol.

Usage: run.py DABBLE DATA
"""

import copy
import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from anthropic_messages import Messages
from gemini_content import Gemini
from ollama_chat import Ollama
from openai_chat import Chat, Lexsi
from openai_responses import Azure, Responses
from provider import Call, Json, Provider, Refusal, Turn
from server import ANSWER_OPENING, Server

QUESTION = "How many rows does the largest table have?"
CONFIG = "[model]\neffort = 'high'\nmax_output_tokens = 32000\n"


def plan(table: Json) -> list[Turn]:
    """Ten turns, of which one makes two calls."""
    name, column = table["name"], table["columns"][0]["name"]
    steps: list[list[tuple[str, Json]]] = [
        [("inspect_data", {})],
        [("find_relevant_tables", {"question": QUESTION, "limit": 3})],
        [("inspect_data", {"table": name})],
        [("find_joins", {"tables": [name]}), ("search_values", {"text": "Zürich 東京"})],
        [("run_sql", {"sql": f'SELECT *\nFROM "{name}"\nLIMIT 200'})],
        [("run_sql", {"sql": f'SELECT count(DISTINCT "{column}") FROM "{name}"'})],
        [("run_sql", {"sql": f'SELECT "{column}" AS key FROM "{name}"', "save_as": "keys"})],
        [("run_sql", {"sql": "SELECT count(*) FILTER (key IS NULL) FROM keys"})],
        [("run_sql", {"sql": "SELECT count(*) FROM information_schema.tables"})],
        [("run_sql", {"sql": "SELECT count(*) AS row_count FROM keys"})],
    ]
    return [
        Turn(
            number, f"Looking, step {number + 1}.", [Call(f"call_{number}_{n}", *call) for n, call in enumerate(calls)]
        )
        for number, calls in enumerate(steps)
    ]


def ask(command: list[str], variables: dict[str, str], server: Server) -> tuple[Json, str]:
    """What `ask --json` prints, and its standard error."""
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as dabble:
        assert dabble.stdout and dabble.stderr
        shown = ""
        while character := dabble.stderr.read(1):
            shown += character
            if shown.endswith(ANSWER_OPENING):
                server.opening_was_shown.set()
        return json.load(dabble.stdout), shown


def check_mistakes_are_refused(server: Server) -> int:
    mistakes = server.provider.mistakes()
    for words, spoil in mistakes.items():
        request = copy.deepcopy(server.accepted[-1])
        spoil(request)
        try:
            server.next_turn(request)
        except Refusal as refusal:
            assert words in str(refusal), f"{words!r} is not in {refusal}"
        else:
            raise AssertionError(f"the server does not refuse: {words}")
    return len(mistakes)


def check_provider(provider: Provider, dabble: str, data: str, variables: dict[str, str], table: Json) -> None:
    turns = plan(table)
    with Server(provider, turns) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = variables | provider.variables(f"http://127.0.0.1:{server.server_port}")
        report, shown = ask([dabble, "ask", QUESTION, "-d", data, "--llm", provider.llm, "--json"], variables, server)
        server.shutdown()

    # A server that has Responses at an address of its own says so by one refusal.
    refusals = [refusal for refusal in server.refusals if "use /v1/responses" not in refusal]
    assert not refusals and len(server.refusals) <= 1, f"{server.refusals}\n{shown}"
    assert report["answer"] == f"{ANSWER_OPENING} {table['rows']}.", f"{report}\n{shown}"
    assert report["result"]["rows"] == [[table["rows"]]] and not report["warnings"], report
    assert report["steps"] == sum(len(turn.calls) for turn in turns), report
    assert report["usage"]["input_tokens"] == 100 * (len(turns) + 1), report
    assert server.was_streamed, "the answer did not show until it had ended"
    assert "is busy (429)" in shown and "broke off its reply" in shown, shown
    refused = check_mistakes_are_refused(server)
    print(f"ok  {provider.name}: {len(turns)} steps, then {report['answer']!r}; {refused} spoilt requests refused")


def main(dabble: str, data: str) -> None:
    with tempfile.TemporaryDirectory() as home:
        Path(home, "config.toml").write_text(CONFIG)
        # No key or address of whoever runs this reaches dabble.
        variables = {name: text for name, text in os.environ.items() if name.endswith("PATH")}
        variables |= {"HOME": home, "DABBLE_HOME": home, "DABBLE_OFFLINE": "1"}
        listed = subprocess.run(
            [dabble, "inspect", "-d", data, "--json"], env=variables, capture_output=True, check=True
        )
        table = max(json.loads(listed.stdout)["tables"], key=lambda table: table["rows"])
        for provider in (Responses(), Azure(), Chat(), Messages(), Gemini(), Ollama(), Lexsi()):
            check_provider(provider, dabble, data, variables, table)


if __name__ == "__main__":
    main(*sys.argv[1:])
