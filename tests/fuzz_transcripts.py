"""Any bytes must give a report. This runs outside CI; docs/development.md has the command."""

import io
import sys

import atheris

with atheris.instrument_imports(include=["app"]):
    from app.formats.transcripts import read_transcript


def check(content):
    match = read_transcript(io.BytesIO(content)).checked
    assert match.games or match.findings
    for finding in match.findings:
        finding.message.encode()


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
