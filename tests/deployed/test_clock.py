"""The tests, and the processes that they start, live on 15 January 2027 whatever the machine's date."""

import subprocess
import sys
from datetime import date


def test_a_test_and_a_new_python_process_have_the_tests_date():
    command = [sys.executable, "-c", "import datetime; print(datetime.date.today())"]
    assert subprocess.check_output(command, text=True).strip() == "2027-01-15"
    assert date.today() == date(2027, 1, 15)


def test_a_server_logs_a_change_on_the_tests_date(serve, new_database):
    _, api = serve(new_database("sqlite"))
    api.players("Anne")
    assert api.get("/audit", subject="player")["items"][0]["at"].startswith("2027-01-15T")
