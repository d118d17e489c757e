"""What the service assumes about the software around it."""

import mimetypes
import re
import tomllib
from ipaddress import ip_address, ip_network

import psycopg
import pytest
import yaml
from fastapi.testclient import TestClient

from app.db.database import check_sqlite
from app.faults import RefusalError
from app.formats.tables.typesetting import check_typst
from app.main import create_app
from app.settings import VARIABLES, Settings
from tests.support import oracle
from tests.support.client import in_process
from tests.support.processes import ROOT, run

COMPOSE = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def test_compose_passes_every_setting_on_and_trusts_its_proxy():
    given = COMPOSE["rating"]["environment"]
    not_passed_on = {name for name in VARIABLES.values() if not given.get(name, "").startswith(f"${{{name}:-")}
    assert not_passed_on == {"NBF_DATABASE_URL", "NBF_BACKUP_FOLDER", "NBF_HOST", "NBF_PORT"}, "The container's own."
    trusted = re.search(r":-(.*)}", given["FORWARDED_ALLOW_IPS"])[1].split(",")
    assert any(ip_address("172.18.0.1") in ip_network(each) for each in trusted), "Docker's usual gateway."


def test_compose_builds_anew_and_backs_up_to_a_folder_of_the_host_that_its_user_owns():
    rating, giver = COMPOSE["rating"], COMPOSE["backup-folder"]
    assert rating["pull_policy"] == "build"
    folder = rating["environment"]["NBF_BACKUP_FOLDER"]
    mount = "${NBF_BACKUP_FOLDER:-./backups}:" + folder
    assert mount in rating["volumes"]
    assert mount in giver["volumes"]
    user = re.search(r"(?m)^USER (\d+)", (ROOT / "Dockerfile").read_text())[1]
    assert " ".join(giver["entrypoint"]) == f"install -d -o {user} -m 700 {folder}"
    assert rating["depends_on"]["backup-folder"] == {"condition": "service_completed_successfully"}
    runbook = (ROOT / "docs" / "operations.md").read_text("utf-8")
    assert re.search(rf"-o {user} .* backups/(\S+)\ndocker compose run --rm rating .* restore {folder}/\1", runbook)


def test_a_trailing_slash_leads_to_the_public_address(new_database):
    with in_process(new_database("sqlite"), public_url="https://rating.example:8443") as api:
        location = api.http.get("/api/v1/players/?q=%C3%A5", follow_redirects=False).headers["location"]
    assert location == "https://rating.example:8443/api/v1/players?q=%C3%A5"


def test_a_read_only_postgresql_is_unhealthy_until_it_takes_writes_again(cluster, new_database):
    url = new_database("postgresql")
    with in_process(url) as api:
        switch = f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only = "
        cluster.execute(switch + "on")
        api.archive.database.reconnect()
        assert api.post("/clubs", 503, name="Oslo")["code"] == "storage_full"
        assert api.http.get("/healthz").status_code == 503
        assert api.everything("/clubs") == []
        cluster.execute(switch + "off")
        api.http.get("/healthz")
        assert api.http.get("/healthz").status_code == 200
        assert api.post("/clubs", name="Oslo")["id"] == 1


def test_a_user_without_rights_is_told_the_grant_that_helps(cluster, new_database):
    owners = new_database("postgresql", bare=True)
    cluster.execute("CREATE ROLE volunteer LOGIN")
    with psycopg.connect(owners, autocommit=True) as owner:
        owner.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")  # As PostgreSQL does from version 15.
        url = owners.replace("nbf@", "volunteer@")
        refused = run(url, "user", "add", "kari", "--role", "admin")
        assert refused.returncode == 1
        assert "Traceback" not in refused.stderr
        owner.execute(refused.stderr.rpartition("run: ")[2])
    assert run(url, "user", "add", "kari", "--role", "admin").returncode == 0


def test_an_old_sqlite_or_typst_is_refused_and_the_needed_version_is_named():
    check_sqlite((3, 35, 0))
    check_typst("0.15.10")
    for check, version, needed in ((check_sqlite, (3, 34, 1), "3.35"), (check_typst, "0.15.1", "0.15.2")):
        with pytest.raises(RefusalError, match=needed):
            check(version)


def test_the_dependencies_rule_out_versions_that_do_not_work():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert "typst>=0.15.2" in needed
    assert "feedgenerator>=2.2.1" in needed, "2.2.0 cannot write an Atom entry."


def test_a_script_is_served_as_one_where_the_system_calls_it_text(new_database):
    mimetypes.add_type("text/plain", ".js")  # As Windows' registry may.
    with TestClient(create_app(Settings(database_url=new_database("sqlite"), helper=False))) as client:
        assert client.get("/static/scripts/main.js").headers["content-type"].startswith("text/javascript")


def test_a_postgresql_user_needs_no_right_to_temporary_tables(cluster, new_database):
    owners = new_database("postgresql", bare=True)
    cluster.execute("CREATE ROLE tenant LOGIN")
    with psycopg.connect(owners, autocommit=True) as owner:
        owner.execute(f"REVOKE TEMPORARY ON DATABASE {owner.info.dbname} FROM PUBLIC")
        owner.execute("GRANT ALL ON SCHEMA public TO tenant")
    with in_process(owners.replace("nbf@", "tenant@")) as api:
        first = api.load("date,winner,loser,length\n" + "2025-03-02,A,B,7\n" * 100)
        api.match("B", "A", "2025-03-01")
        assert api.standings() == oracle.standings([("B", "A", 7), *[("A", "B", 7)] * 100])
        api.delete(f"/imports/{first['id']}")
        assert api.standings() == oracle.standings([("B", "A", 7)])
