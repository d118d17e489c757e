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
from app.formats.tables.pdf_file import check_typst
from app.main import create_app
from app.settings import Settings
from tests.support.client import in_process
from tests.support.processes import ROOT, run


def test_compose_passes_every_setting_on_and_trusts_its_proxy():
    given = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]["rating"]["environment"]
    names = [f"NBF_{name.upper()}" for name in Settings.model_fields]
    assert [name for name in names if given.get(name) != f"${{{name}:-}}"] == ["NBF_DATABASE_URL"]
    trusted = re.search(r":-(.*)}", given["FORWARDED_ALLOW_IPS"])[1].split(",")
    assert any(ip_address("172.18.0.1") in ip_network(each) for each in trusted), "Docker's usual gateway."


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
        assert client.get("/static/site.js").headers["content-type"].startswith("text/javascript")
