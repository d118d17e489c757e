"""Every text on the pages is translated into Norwegian."""

import re
import subprocess
import sys
from pathlib import Path
from string import Formatter

from babel.messages.pofile import read_po
from jinja2 import nodes

import app.web
from app.language import language
from app.web.templating import environment
from tests.support.processes import ROOT

_SAME_IN_BOTH = {"ML", "CSV", "nbf", "rating", "user", "link", "admin", "openapi", "json", "doctype", "html"}


def placeholders(text):
    """Return the names in braces that a text fills in."""
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_marked_text_is_translated_and_none_is_left_over(tmp_path):
    """`make messages` brings app/locale/nb.po up to date."""
    extract = ["-m", "babel.messages.frontend", "extract", "-F", "pyproject.toml", "-o", tmp_path / "all.pot", "app"]
    subprocess.run([sys.executable, *extract], cwd=ROOT, check=True, capture_output=True)
    with (tmp_path / "all.pot").open("rb") as file:
        assert set(language("nb").messages) == {message.id for message in read_po(file) if message.id}


def test_a_translation_has_the_values_of_its_original():
    for original, translation in language("nb").messages.items():
        assert placeholders(translation) == placeholders(original), original


def test_no_template_has_words_outside_the_translations():
    found = {}
    for path in Path(app.web.__file__).with_name("templates").iterdir():
        tree = environment("nb").parse(path.read_text("utf-8"))
        markup = "".join(node.data for node in tree.find_all(nodes.TemplateData))
        spoken = re.findall(r'(?:title|alt|placeholder|aria-label)="([^"]*)"', markup)
        text = " ".join([re.sub(r"<[^>]*>|&\w+;", " ", markup), *spoken])
        words = set(re.findall(r"[A-Za-z]{2,}", text)) - _SAME_IN_BOTH
        if words:
            found[path.name] = words
    assert found == {}
