"""Ctrl-C stops the work, and nothing outlives the interpreter."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pandas as pd
import psutil
import pytest
from conftest import ENDLESS

import dabble


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def interpreter(script):
    """With a process group of its own, as a terminal's job has."""
    command = [sys.executable, "-u", "-c", f"import dabble, os, sys\n{script}"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as python:
        try:
            yield python
        finally:
            python.kill()


def busy_descendants(python):
    """The server and its query worker, once that is at work."""
    wait_until(lambda: len(psutil.Process(python.pid).children(recursive=True)) == 2)
    server, worker = psutil.Process(python.pid).children(recursive=True)
    wait_until(lambda: worker.cpu_times().user > 1)
    return server, worker


@pytest.mark.parametrize("call", [f"sql({ENDLESS!r})", "ask('Go on')", f"call('run_sql', sql={ENDLESS!r})"])
def test_ctrl_c_stops_the_work_and_the_connection_goes_on(orders, model, call):
    model.sql = ENDLESS
    script = f"""
db = dabble.connect("orders.csv", llm="openai:test")
try:
    db.{call}
except KeyboardInterrupt:
    input()
    print(db.call("run_sql", sql="FROM orders").data["row_count"])
"""
    with interpreter(script) as python:
        server, worker = busy_descendants(python)
        os.killpg(python.pid, signal.SIGINT)
        wait_until(lambda: is_gone(worker))
        assert python.communicate("\n")[0] == "3\n"
        assert is_gone(server)


def test_a_killed_interpreter_leaves_no_process_and_no_copy_of_its_frames(home):
    script = f"import pyarrow\ndabble.connect(t=pyarrow.table({{'n': [1]}})).sql({ENDLESS!r})"
    with interpreter(script) as python:
        processes = busy_descendants(python)
        python.kill()
        wait_until(lambda: all(map(is_gone, processes)))
    assert [*home.glob("tmp/*"), *home.glob("datasets/stored/*"), *home.glob("web/*")] == []


def test_a_forked_child_neither_ends_the_server_nor_keeps_it(orders):
    script = """
db = dabble.connect("orders.csv")
if os.fork() == 0:
    sys.exit()
os.wait()
print(list(db.tables))
os.fork()
sys.stdin.read()
"""
    with interpreter(script) as python:
        assert python.stdout.readline() == "['orders']\n"
        wait_until(lambda: len(psutil.Process(python.pid).children()) == 2)
        (server,) = [child for child in psutil.Process(python.pid).children() if child.name() == "dabble"]
        python.kill()
        wait_until(lambda: is_gone(server))


def test_a_connection_that_is_dropped_or_fails_leaves_no_process():
    before = set(psutil.Process().children())
    db = dabble.connect(t=pd.DataFrame({"n": [1]}))
    (server,) = set(psutil.Process().children()) - before
    del db
    assert is_gone(server)
    with pytest.raises(dabble.Error):
        dabble.connect("absent.csv")
    assert set(psutil.Process().children()) <= before
