import pickle
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT

import dabble


def test_an_answer_has_its_rows_and_its_record_after_the_connection_is_closed(orders):
    events = []
    with dabble.connect(orders, llm="builtin") as db:
        db.ask("What is the total amount by country?", on_event=events.append)
        answer = db.ask("And only for SE?")
    assert [events[0]["event"], events[-1]["event"]] == ["started", "finished"]
    assert (answer.outcome, answer.warnings) == ("answered", [])
    assert "'SE'" in answer.sql
    assert answer.to_pandas().values.tolist() == [["SE", 5]]
    assert answer.sql in subprocess.check_output(["dabble", "runs", "show", answer.run], text=True)
    with pytest.raises(dabble.Error, match="closed"):
        db.sql("SELECT 1")


def test_a_decline_is_an_outcome_and_has_no_rows(orders):
    answer = dabble.connect(orders).ask("Why is the sky blue?")
    assert (answer.outcome, answer.sql) == ("declined", "")
    with pytest.raises(dabble.Error, match="cannot answer"):
        answer.to_pandas()


def test_a_frame_joins_a_database_whose_tables_keep_their_names():
    with closing(sqlite3.connect("shop.db")) as shop:
        shop.executescript("CREATE TABLE item(n); INSERT INTO item VALUES (3)")
    db = dabble.connect("shop.db", data=pd.DataFrame({"n": [3], "goal": [7]}))
    assert db.sql("SELECT goal FROM item JOIN data USING (n)").to_arrow().to_pylist() == [{"goal": 7}]
    assert dabble.connect(old=Path("shop.db")).tables == {"old_item": {"n": "BIGINT"}}


def test_with_no_data_it_takes_the_project_of_the_current_folder(monkeypatch):
    assert "loan" in dabble.connect().tables
    monkeypatch.chdir(ROOT / "examples/shop")
    assert "sales_orders" in dabble.connect().tables


def test_what_a_tool_saves_can_be_queried(orders):
    db = dabble.connect(orders)
    assert db.call("run_sql", sql="FROM orders WHERE amount > 1", save_as="large").data["row_count"] == 2
    assert db.sql("FROM large").to_polars()["amount"].to_list() == [10, 5]


def test_a_tool_takes_the_values_of_numpy():
    db = dabble.connect(log=pd.DataFrame({"line": ["up at 2024-01-02T00:00:00.000000000"]}))
    assert len(db.call("find_relevant_tables", question="log", limit=np.int64(1)).data["tables"]) == 1
    assert "up at" in db.call("search_values", text=np.datetime64("2024-01-02", "ns")).text
    with pytest.raises(dabble.Error, match="cannot be sent"):
        db.call("find_relevant_tables", question="log", limit=np.nan)


def test_warnings_are_issued_with_the_load_and_with_the_rows(orders):
    Path("torn.csv").write_text("a,b\n1,2\n1,2,3\n")
    with pytest.warns(dabble.DataWarning, match="torn.csv"):
        db = dabble.connect(".")
    with pytest.raises(dabble.Error, match="torn.csv"):
        dabble.connect(".", flags=["--strict"])
    result = dabble.connect(orders).sql("FROM orders WHERE country = 'no'")
    with pytest.warns(dabble.DataWarning, match="NO") as issued:
        result.to_pandas()
    assert issued[0].filename == __file__
    assert any("torn.csv" in note for note in db.notes)


def test_an_error_has_its_kind_and_its_hint(orders):
    with pytest.raises(dabble.Error) as raised:
        dabble.connect(orders).sql("FROM order_s")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.kind, error.hint) == ("query", "did you mean orders?")
    assert str(error).endswith("\nhint: did you mean orders?")


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (["absent.csv"], {}, "no such file"),
        ([pd.DataFrame()], {}, "its table's name"),
        ([], {"llm": "nonsense"}, "nonsense"),
        ([], {"flags": ["--nonsense"]}, "--nonsense"),
        ([], {"rows": [1, 2]}, "rows: it is a list"),
        ([], {"flags": pd.DataFrame()}, "`flags` has to be a list"),
        ([], {"server": "localhost:7860"}, "not a link"),
    ],
)
def test_wrong_arguments_are_named(data, options, words):
    with pytest.raises(dabble.Error, match=words):
        dabble.connect(*data, **options)


def test_a_provider_that_refuses_is_an_exception(orders, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    with pytest.raises(dabble.Error) as raised:
        dabble.connect(orders, llm="openai:test").ask("How many?")
    assert raised.value.kind == "provider"


def test_a_notebook_gets_the_chart_the_sql_and_the_warnings_and_no_markup_of_the_data(model):
    frame = pd.DataFrame({"<b>name": ["<script>x</script>", "\x1b[2J"], "amount": [1, 2]})
    charted = dabble.connect(t=frame.rename(columns={"<b>name": "name"})).ask("Chart the total amount by name")
    assert '<img alt="Total amount by name"' in charted._repr_html_()
    model.sql, model.text = "FROM t", "It is <i>123456</i>."
    answer = dabble.connect(t=frame, llm="openai:test").ask("What is it?")
    html = answer._repr_html_()
    assert all(part in html for part in ("&lt;script&gt;", "&lt;b&gt;name", "&lt;i&gt;", "FROM t", "Warning: "))
    assert not any(part in html + charted._repr_html_() for part in ("<script>", "<b>", "<i>"))
    assert "\x1b" not in repr(answer)


def test_a_running_server_gets_files_and_frames_and_keeps_neither(link, home):
    Path("own.csv").write_text("n,day\n2,01/02/2024\n")
    assert list(dabble.connect(server=link).tables) == ["orders"]
    with dabble.connect("orders", "own.csv?dates=dmy", server=link, goals=pd.DataFrame({"goal": [3]})) as db:
        assert db.sql("SELECT sum(amount * n * goal) FROM orders, own, goals").to_pandas().iloc[0, 0] == 96
        assert not list(home.glob("web/*/conversations/*/results/*"))
    assert (
        dabble.connect("mine=own.csv?dates=dmy", server=link).tables == dabble.connect(mine="own.csv?dates=dmy").tables
    )
    assert not list(home.glob("web/*/*/*"))


def test_a_running_server_says_why_it_refuses(link, home):
    large = pd.DataFrame({"n": range(3_000_000)})
    for options, words in [
        ({"server": link.partition("#")[0]}, "needs its token"),
        ({"server": link, "llm": "openai:other"}, "planner is builtin"),
        ({"server": link, "large": large}, "over the limit"),
        ({"server": link, "folder": Path(".")}, "cannot name a path"),
    ]:
        with pytest.raises(dabble.Error, match=words):
            dabble.connect(**options)
    assert not list(home.glob("web/*/*/*"))
