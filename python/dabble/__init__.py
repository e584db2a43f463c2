"""Ask questions in plain language across databases, files and DataFrames, and see the SQL behind each answer.

    with dabble.connect("shop.dump", targets=frame) as db:
        answer = db.ask("What is the total amount by country?")
        db.sql("SELECT * FROM targets").to_pandas()

Only the names below are kept stable.
"""

from ._connection import Connection, connect
from ._errors import DataWarning, Error
from ._results import Answer, Chart, Query, Result, ToolOutput

__all__ = ["Answer", "Chart", "Connection", "DataWarning", "Error", "Query", "Result", "ToolOutput", "connect"]
