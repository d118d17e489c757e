"""deploy/ and the runbook in docs/operations.md, by its own commands."""

import re
import shutil
import stat
import subprocess

import pytest

from tests.support import oracle
from tests.support.machine import Machine, commands_under
from tests.support.processes import ROOT

DEPLOY = ROOT / "deploy"
INSTALL = "nbf-rating/deploy/install.sh"
CLONE = 'git clone "$REPOSITORY" nbf-rating'
RESULTS = [("Bjørn Ås", "Kari Li", 7), ("Kari Li", "Ola Vik", 9), ("Ola Vik", "Bjørn Ås", 5)] * 20
SHEET = "date,winner,loser,length\n" + "".join(f"2025-03-01,{a},{b},{length}\n" for a, b, length in RESULTS)


def require(*programs):
    """Skip the test unless these programs are installed."""
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed.")


@pytest.fixture
def machine(tmp_path):
    require("git", "curl", "flock")
    made = Machine(tmp_path)
    yield made
    made.wipe()


def test_every_match_survives_the_loss_of_the_server(machine):
    machine.run(commands_under("Install"))
    admin = machine.client("admin")
    admin.load(SHEET)
    machine.run("nbf-rating user add spare --role backup")
    fetcher = machine.client("spare")
    admin.match("Kari Li", "Bjørn Ås", "2025-03-02", 11)
    entered = admin.everything("/matches")
    backup = fetcher.download("/backups/latest").content

    machine.wipe()
    (machine.home / "archive.jsonl.gz").write_bytes(backup[:-20])
    assert "damaged" in machine.run(commands_under("Restore after losing the server"), status=1)
    assert "systemctl" not in machine.read("calls"), "A first start would have filled the database."
    shutil.rmtree(machine.home / "nbf-rating")
    (machine.home / "archive.jsonl.gz").write_bytes(backup)
    shown = machine.run(commands_under("Restore after losing the server"))

    assert "OK: the ratings of 61 matches" in shown
    assert "/password/" not in shown
    assert admin.everything("/matches") == entered
    assert admin.standings() == oracle.standings([*RESULTS, ("Kari Li", "Bjørn Ås", 11)])
    assert [user["name"] for user in admin.everything("/users")] == ["admin", "spare"]
    assert fetcher.download("/backups/latest").content.startswith(b"\x1f\x8b")
    assert not list(machine.folder.glob("*.gz"))

    admin.match("Ola Vik", "Kari Li", "2025-03-03")
    assert "in use" in machine.run(f"{INSTALL} --restore archive.jsonl.gz", status=1)
    assert len(admin.everything("/matches")) == 62, "The service still runs, with all that it had."
    machine.run(commands_under("Go back to a backup"))
    assert admin.everything("/matches") == entered


def test_running_the_script_again_keeps_the_settings_the_data_and_the_service(machine, request):
    shown = machine.run(commands_under("Install"))
    path = re.search(r"https://rating\.example\.org(/password/\S+)", shown)[1]
    admin = machine.client("admin")
    assert admin.http.get(path).status_code == 200
    assert "GET /healthz 200" in machine.read("journal")
    assert path[-20:] not in machine.read("journal") + machine.read("calls")
    assert "systemctl enable --quiet nbf-rating caddy" in machine.read("calls")
    admin.load(SHEET)

    settings = machine.folder / "nbf-rating.env"
    assert [stat.S_IMODE(each.stat().st_mode) for each in (machine.folder, settings)] == [0o700, 0o600]
    edited = settings.read_text().replace("rating.example", "new.example") + "NBF_SESSION_HOURS=1\n"
    settings.write_text(edited + "NBF_PROT=1\n")
    assert "The nearest is NBF_PORT" in machine.run(INSTALL, status=1)
    settings.write_text(edited)
    assert "address is https://new.example.org" in machine.run(f"{INSTALL} rating.example.org", status=1)
    (machine.root / "no-network").touch()
    machine.run(INSTALL, status=1)
    (machine.root / "no-network").unlink()
    assert machine.read("journal").count("Started server") == 1
    assert admin.standings() == oracle.standings(RESULTS)

    if request.config.getoption("--installs"):
        machine.publish_the_real_package()
    assert "/password/" not in machine.run(commands_under("Upgrade"))
    assert machine.read("journal").count("Started server") == 2
    assert machine.read("calls").count("useradd") == 1
    assert len(list(machine.root.glob("opt/nbf-rating/venv.*"))) == 1
    assert settings.read_text() == edited
    assert admin.standings() == oracle.standings(RESULTS)
    assert re.search(
        rf"\nhttps://new.example.org {{.*reverse_proxy {machine.url} ", machine.read("etc/caddy/Caddyfile"), re.S
    )
    assert "\nhttps://new.example.org/password/" in machine.run(commands_under("Hand over"))

    machine.run("systemctl stop nbf-rating; rm /var/lib/nbf-rating/nbf-rating.db*; systemctl restart nbf-rating")
    machine.run("curl -s --noproxy '*' --retry 60 --retry-delay 1 --retry-connrefused http://127.0.0.1:8000/healthz")
    assert re.findall(r"/password/\w|nbf_\w", machine.read("journal")) == [], (
        "Nor does a first admin's, made by `serve`."
    )


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 2, "give the site's name"),
        ("'rating.example.org {'", 2, "Usage"),
        ("rating.example.org --restore", 2, "Usage"),
        ("rating.example.org --restore absent.gz", 1, "There is no file absent.gz"),
    ],
)
def test_the_script_refuses_wrong_arguments_before_it_changes_anything(machine, arguments, status, words):
    assert words in machine.run(f"{CLONE}; {INSTALL} {arguments}", status)
    assert "apt-get" not in machine.read("calls")


def test_the_script_leaves_a_caddyfile_that_someone_has_edited(machine):
    machine.run("mkdir -p /etc/caddy; echo club.example >/etc/caddy/Caddyfile")
    (machine.root / "edited-files").write_text("??5?????? c /etc/caddy/Caddyfile\n")
    assert "has been edited" in machine.run(f"{CLONE}; {INSTALL} rating.example.org", status=1)
    assert machine.read("etc/caddy/Caddyfile") == "club.example\n"


def test_shellcheck_finds_nothing_in_the_scripts():
    require("shellcheck")
    done = subprocess.run(["shellcheck", DEPLOY / "install.sh", DEPLOY / "nbf-rating"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_systemd_accepts_the_unit_and_caddys_addition_and_both_restart_for_ever(tmp_path):
    require("systemd-analyze")
    unit = (DEPLOY / "nbf-rating.service").read_text()
    addition = (DEPLOY / "caddy-restart.conf").read_text()
    program = shutil.which("true")  # It checks that the program is there.
    (tmp_path / "nbf-rating.service").write_text(unit.replace("/opt/nbf-rating/venv/bin/nbf-rating", program))
    (tmp_path / "proxy.service").write_text(f"{addition}ExecStart={program}\n")
    for check in (["verify"], ["security", "--offline=true", "--threshold=20"]):
        done = subprocess.run(["systemd-analyze", *check, tmp_path / "nbf-rating.service"], capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
    done = subprocess.run(["systemd-analyze", "verify", tmp_path / "proxy.service"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    for text in (unit, addition):
        assert {"Restart=always", "StartLimitIntervalSec=0"} <= set(text.splitlines())
