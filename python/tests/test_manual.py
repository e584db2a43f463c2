"""Runs what the manual tells its readers to run.

A `sh` block must succeed. In a `console` block, each `$` line must print what follows it, where `...` is any text.
"""

import asyncio
import doctest
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pyarrow as pa
import pytest
from conftest import ROOT
from mcp import ClientSession, StdioServerParameters, stdio_client

END_OF_STEP = "--- the step ends ---\n"


def blocks(page, *languages):
    fenced = re.findall(r"^(`{3,})(\w*)\n(.*?)^\1$", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return [(language, text) for _, language, text in fenced if language in languages]


def steps(page):
    """Each is a script, and what it must print, if the page says."""
    for language, text in blocks(page, "sh", "console"):
        if language == "sh":
            yield text, None
        else:
            for command, output in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                yield f"{command} || true", output


def follow(*pages):
    wanted = [step for page in pages for step in steps(page)]
    script = "".join(f"{commands}\nprintf -- '{END_OF_STEP}'\n" for commands, _ in wanted)
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    ran = subprocess.run(["bash", "-euo", "pipefail", "-c", script], **streams, text=True, check=False)
    assert wanted and ran.returncode == 0, ran.stdout
    for (commands, expected), output in zip(wanted, ran.stdout.split(END_OF_STEP)[:-1], strict=True):
        assert expected is None or is_like(expected, output), f"{commands}\n{output}"


def is_like(expected, output):
    # A line of dots may stand for no lines at all.
    return doctest.OutputChecker().check_output(re.sub(r"\.\.\.\n", "...", expected), output, doctest.ELLIPSIS)


def test_the_readme_shows_what_its_first_command_prints():
    (_, commands), (_, expected), *_ = blocks("README.md", "sh", "text")
    first = commands.splitlines()[0].replace("cargo run --", "dabble")
    assert subprocess.check_output(first, shell=True, text=True).strip() == expected.strip()


def test_the_tutorial_and_the_monthly_rerun():
    follow("docs/guides/tutorial.md", "docs/guides/monthly-rerun.md")
    assert "€2,240.25" in Path("bakery/february.html").read_text()
    assert "€2,000" in Path("bakery/report-2026-03.html").read_text()


def test_scoring():
    follow("docs/guides/scoring.md")
    count = ["dabble", "sql", "SELECT count(probability_true) AS n FROM scores", "-d", "scores.xlsx", "--format=csv"]
    assert subprocess.check_output(count, text=True) == "n\n2\n"


def test_choosing_a_model(model):
    model.sql = "SELECT sum(amount) FROM orders"
    follow("docs/guides/choosing-a-model.md")


def test_an_mcp_client():
    follow("docs/guides/mcp-client.md")
    server = json.loads(Path("mcp.json").read_text())["mcpServers"]["dabble"]

    async def total():
        started = StdioServerParameters(**server, env=dict(os.environ), cwd="/")
        async with stdio_client(started) as streams, ClientSession(*streams) as client:
            await client.initialize()
            return await client.call_tool("run_sql", {"sql": "SELECT sum(amount) FROM orders"})

    assert asyncio.run(total()).structured_content["rows"] == [[15]]


def test_the_http_example(monkeypatch):
    with subprocess.Popen(["dabble", "serve", "--port=0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setenv("API", f"{server.stdout.readline().strip()}v1")
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            follow("docs/http.md")
        finally:
            server.terminate()
    assert pa.ipc.open_stream("loans.arrows").read_all()["status"].to_pylist() == ["A", "B", "C", "D"]


@pytest.mark.parametrize("page", ["docs/guides/notebook.md", "docs/python.md"])
def test_python_blocks(page):
    script = "".join(text for _, text in blocks(page, "python"))
    assert "dabble.connect" in script
    subprocess.run([sys.executable, "-W", "error", "-c", script], check=True)


def test_the_example_notebook():
    notebook = nbformat.read(ROOT / "examples/notebook.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300, resources={"metadata": {"path": ROOT / "examples"}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert all(part in shown for part in ('<img alt="Revenue by country"', "<code>SELECT", "Warning: ", "15755"))


def test_every_link_leads_somewhere():
    def prose(page):
        return re.sub(r"^(`{3,}).*?^\1$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)

    def anchors(page):
        headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
        return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]

    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page}: {path}#{anchor}"
