"""The manual is held to the product: its links, labels, commands, settings and limits."""

import re

from babel.messages.pofile import read_po
from typer.main import get_command

from app.api.routes import ROUTES
from app.cli import cli
from app.formats.transcripts import MAX_BYTES
from app.http.guard import HEADER_BYTES
from app.http.routes import ORDINARY_BYTES
from app.names import MAX_LABEL, MAX_NAME
from app.services.imports.reading import COMMAND_LINE_ROWS, LIST_BYTES, UPLOAD_BYTES, UPLOAD_ROWS
from app.settings import VARIABLES, Settings
from app.web.pages import ROUTES as PAGE_ROUTES
from tests.support.processes import ROOT

PAGES = {each: each.read_text("utf-8") for each in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
REFERENCE = PAGES[ROOT / "docs" / "settings.md"]
COMMANDS = {
    f"{name} {sub}".strip(): each
    for name, command in get_command(cli).commands.items()
    for sub, each in getattr(command, "commands", {"": command}).items()
}


def rows_under(heading):
    section = REFERENCE.split(f"## {heading}\n")[1].split("\n## ")[0]
    return [line[2:-2].split(" | ") for line in section.splitlines() if line.startswith("| ")][1:]


def test_every_link_leads_somewhere():
    for page, text in (PAGES | {ROOT / "CHANGELOG.md": (ROOT / "CHANGELOG.md").read_text("utf-8")}).items():
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
            assert anchor in anchors, (page.name, anchor)


def test_what_is_bold_stands_on_a_page():
    with (ROOT / "app" / "locale" / "nb.po").open("rb") as file:
        labels = {message.id.removesuffix(" (zip)") for message in read_po(file)}
    manual = "".join(text for page, text in PAGES.items() if page.stem not in ("architecture", "performance"))
    bold = {" ".join(each.split()) for each in re.findall(r"\*\*([^*]+)\*\*", manual) if each[0] != "["}
    assert bold - labels == set()


def test_every_command_is_listed_and_every_flag_exists():
    listed = [usage for row in rows_under("Commands") for usage in re.findall("`(.*?)`", row[0])]
    shown = [
        usage
        for text in PAGES.values()
        for usage in re.findall(r"(?<!-u )(?<!-C )(?<!status )(?<!restart )nbf-rating ([a-z][^`#\n]*)", text)
    ]
    assert {name for usage in listed for name in COMMANDS if usage.startswith(name)} == COMMANDS.keys()
    for usage in (*listed, *shown):
        (command,) = (each for name, each in COMMANDS.items() if usage.startswith(name))
        assert set(re.findall(r"--[\w-]+", usage)) <= {flag for each in command.params for flag in each.opts}, usage


def test_every_setting_is_listed_with_its_default():
    listed = {}
    for names, defaults, _ in rows_under("Settings"):
        names = re.findall(r"`(\w+)`", names)
        listed |= zip(names, defaults.strip("`").split(", ", len(names) - 1), strict=True)
    assert listed.keys() == set(VARIABLES.values())
    for name, field in Settings.model_fields.items():
        assert field.default is None or listed[VARIABLES[name]] == str(field.default).lower().removesuffix(".0"), name


def test_the_limits_in_the_manual_are_those_of_the_code():
    limits, megabytes = dict(rows_under("Limits")), 1 << 20
    assert {route.most_bytes for route in (*ROUTES, *PAGE_ROUTES)} == {
        ORDINARY_BYTES,
        MAX_BYTES,
        LIST_BYTES,
        UPLOAD_BYTES,
    }
    for what, figure in {
        "An uploaded import": f"{UPLOAD_BYTES // megabytes} MB and {UPLOAD_ROWS:,} rows",
        "An import on the command line": f"{COMMAND_LINE_ROWS:,} rows",
        "A sheet of places": f"{LIST_BYTES // megabytes} MB",
        "A transcript": f"{MAX_BYTES // megabytes} MB",
        "Any other request": f"{ORDINARY_BYTES >> 10} KB",
        "Its address and headers": f"{HEADER_BYTES >> 10} KB",
        "A name; a label": f"{MAX_NAME}; {MAX_LABEL};",
    }.items():
        assert [text.startswith(figure) for row, text in limits.items() if row.startswith(what)] == [True], what
