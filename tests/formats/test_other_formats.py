"""A file that is no table is refused by the name of its format."""

import io
import json
import zipfile

import pytest

from app.faults import InvalidError
from app.formats.sheets.sheet import Layout, read_sheet
from tests.support.match_files import SHORT_MATCH


def read(content):
    """Return the sheet in a file with this text or these bytes."""
    if isinstance(content, str):
        content = content.encode()
    return read_sheet(io.BytesIO(content), Layout(), 100)


def packed(name):
    """Return a zip file that holds one empty file with this name."""
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as file:
        file.writestr(name, b"")
    return out.getvalue()


FILES = [
    ("012 Vinterturnering\r\n022 Oslo\r\n", "TRF"),
    ("XXR 5\n001    1 m    Li, Kari                          1500\n", "TRF"),
    ('[Event "Cup"]\n[White "Li, Kari"]\n', "PGN"),
    ('<?xml version="1.0"?>\n<Tournament/>', "format XML,"),
    ('<?xml version="1.0"?>\n<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">', "XML Spreadsheet"),
    ("<html><table><tr><td>dato</td></tr></table></html>", "HTML"),
    ("{\\rtf1 dato}", "RTF"),
    (b"%PDF-1.7\n\xe2\xe3\xcf\xd3", "PDF"),
    (packed("word/document.xml"), "Word"),
    (packed("Index/Document.iwa"), "Numbers"),
    (SHORT_MATCH, "transcript"),
]


@pytest.mark.parametrize(("content", "name"), FILES, ids=[name for _, name in FILES])
def test_the_refusal_names_the_format(content, name):
    with pytest.raises(InvalidError, match=name):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"tournament": {"name": "Cup", "matches": [{"match": {"player1_id": 11, "player2_id": 12}}]}}),
        json.dumps([{"round": 1, "winnerId": 11, "loserId": 12}]),
        json.dumps({"data": [{"type": "match", "relationships": {"player1": {"data": {"id": "11"}}}}]}),
        json.dumps({"data": {"event": {"sets": {"nodes": [{"slots": [{"entrant": {"id": 11}}]}]}}}}),
        json.dumps({"participant": [{"id": 0}], "match": [{"opponent1": {"id": 0}, "opponent2": {"id": 1}}]}),
        "id,round,player1_id,player2_id,winner_id,scores_csv\n1,1,11,12,11,5-2\n",
    ],
)
def test_a_bracket_sites_export_with_ids_for_names_is_refused(content):
    with pytest.raises(InvalidError, match="bracket site's export"):
        read(content)


def test_ids_beside_the_names_do_no_harm():
    match = {"player1_id": 11, "player2_id": 12, "player1_name": "Kari", "player2_name": "Ola", "score": "7-3"}
    assert read(json.dumps([match])).columns == {"player1": ["Kari"], "player2": ["Ola"], "score": ["7-3"]}
