"""The project as its users get it: outside the checkout, and by the README's own words."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from urllib.request import urlopen

import pytest

from tests.support.processes import ROOT, Server, environment


def shell(*command, **options):
    """Run a command that must succeed, and return what it prints."""
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **{"env": environment(None)} | options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_the_readmes_first_match_works(server):
    """Run the README's lines for curl against a server on its first start, and check what they print."""
    if not shutil.which("curl"):
        pytest.skip("curl is not installed.")
    readme = (ROOT / "README.md").read_text("utf-8")
    script = re.search(r"## A first match with curl.*?```sh\n(.*?)```", readme, re.S)[1]
    given = {"URL": server.url, "TOKEN": re.search(r"nbf_\S{40,}", server.output)[0]}
    lines = shell("bash", "-ec", script, env=environment(None) | given).splitlines()
    assert json.loads(lines[2])["winner"]["rating_after"] == 1522.5
    assert json.loads(lines[4])["items"][0]["length"] == 7
    assert [line.split(";")[2:5] for line in lines[-2:]] == [
        ["Bjørn Ås", "", "1519,8"],
        ["Kari Nordmann", "", "1480,2"],
    ]


def test_the_readmes_first_match_works_as_it_is_printed(tmp_path):
    with Server(None, tmp_path) as server:
        assert_the_readmes_first_match_works(server)


@pytest.fixture
def venv(request, tmp_path):
    """The programs of a clean venv."""
    if not request.config.getoption("--installs"):
        pytest.skip("Installing into clean venvs takes a while: give --installs.")
    shell(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    return tmp_path / "venv" / "bin"


def pip(programs, *arguments, **options):
    """Run pip on the venv that has these programs."""
    shell(sys.executable, "-m", "pip", "--python", programs / "python", *arguments, "--no-compile", **options)


def try_out(programs, folder, start=("nbf-rating", "serve")):
    """Import results and export a PDF with the installed command. Then start a server, and return it."""
    pip(programs, "install", "-c", ROOT / "constraints.txt", "time-machine")  # For the tests' clock.
    folder.mkdir()
    (folder / "results.csv").write_text("dato;vinner;taper;ML\n1.3.25;Bjørn Ås;Kari Li;9\n", "utf-8")
    shell(programs / "nbf-rating", "import", "results.csv", "--create-players", cwd=folder)
    shell(programs / "nbf-rating", "ranking", "--format", "pdf", "--output", "list.pdf", cwd=folder)
    assert (folder / "list.pdf").read_bytes().startswith(b"%PDF")
    return Server(None, folder, command=(programs / start[0], *start[1:]))


def assert_serves(server):
    """Check that the front page has the imported result, and that the stylesheet is served."""
    with urlopen(server.url) as page, urlopen(f"{server.url}/static/site.css") as style:
        assert "1522,5" in page.read().decode()
        assert style.status == 200


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_command_works_outside_the_checkout(venv, source, tmp_path):
    if source == "wheel":
        shell(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        package = next(tmp_path.glob("*.whl"))
    else:
        package = f"git+{ROOT.as_uri()}"
    pip(venv, "install", "-c", ROOT / "constraints.txt", package)
    assert not list(venv.parent.glob("lib/*/site-packages/httptools")), "uvicorn would choose it, and lose bodies."
    with try_out(venv, tmp_path / "work") as server:
        assert_serves(server)
    (tmp_path / "new").mkdir()
    with Server(None, tmp_path / "new", command=(venv / "nbf-rating", "serve")) as server:
        assert_the_readmes_first_match_works(server)


def test_the_dockerfiles_commands_install_start_and_check_the_service(venv, tmp_path):
    dockerfile = (ROOT / "Dockerfile").read_text()
    source = tmp_path / "src"
    source.mkdir()
    for *names, target in map(str.split, re.findall(r"(?m)^COPY (.*)", dockerfile)):
        for name in names:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, source / target)
            else:
                shutil.copy(ROOT / name, source / target)
    pip(venv, *shlex.split(re.search(r"RUN pip (.*)", dockerfile)[1]), cwd=source)
    shutil.rmtree(source)
    health, start = map(json.loads, re.findall(r"CMD (\[.*\])", dockerfile))
    on_loopback = [word.replace("0.0.0.0", "127.0.0.1") for word in start]  # A later --port wins.
    with try_out(venv, tmp_path / "data", on_loopback) as server:
        assert_serves(server)
        check = [venv / health[0], *(word.replace("8000", str(server.port)) for word in health[1:])]
        shell(*check)
    assert subprocess.run(check, capture_output=True).returncode == 1


THROUGH_A_CLIENT = """
import datetime, sys
from client import AuthenticatedClient, models
from client.api.matches import correct_match, record_match
from client.api.players import add_player, read_history

with AuthenticatedClient(sys.argv[1], sys.argv[2]) as client:
    for name, number in (("Bjørn Ås", "1"), ("Kari Nordmann", "2")):
        add_player.sync(client=client, body=models.NewPlayer(name=name, member_number=number))
    sides = {"winner": "Bjørn Ås", "loser": models.MemberNumber("2")}
    report = models.MatchReport(datetime.date(2025, 3, 1), length=9, winner_score=9, loser_score=3, **sides)
    print(record_match.sync(client=client, body=report).winner.rating_after)
    correct_match.sync(1, client=client, body=models.MatchCorrection("Wrong length", length=7, winner_score=7))
    print(round(read_history.sync(1, client=client).items[0].rating_after, 1))
"""


def test_a_generated_client_does_the_readmes_first_match(venv, tmp_path):
    """The generator has a venv of its own, since it needs an older Typer than we do."""
    pins = tmp_path / "pins.txt"
    pins.write_text(re.sub("(?m)^typer==.*", "", (ROOT / "constraints.txt").read_text()))
    pip(venv, "install", "-c", pins, "openapi-python-client")
    (tmp_path / "config.yaml").write_text("post_hooks: []")
    with Server(None, tmp_path) as server:
        options = "--meta", "none", "--output-path", "client", "--config", "config.yaml", "--fail-on-warning"
        shell(venv / "openapi-python-client", "generate", "--url", f"{server.url}/openapi.json", *options, cwd=tmp_path)
        token = re.search(r"nbf_\S{40,}", server.output)[0]
        printed = shell(venv / "python", "-c", THROUGH_A_CLIENT, server.url, token, cwd=tmp_path)
    assert printed.split() == ["1522.5", "1519.8"]
    generated = {each.name for each in tmp_path.glob("client/api/*/*")}
    assert {"read_series_table.py", "submit_match.py", "record_batch.py"} <= generated
