"""Every text that the code and the templates mark for translation.

`python -m tests.support.messages` prints those that app/locale/nb.po lacks, ready to be pasted in.
"""

import json
from pathlib import Path

from babel.messages.extract import extract_from_dir

import app
from app.language import language

_SOURCES = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
_CALLS = {"_": None, "phrase": None, "fault": (2,), "warning": (2,)}


def marked_texts():
    found = extract_from_dir(Path(app.__file__).parent, _SOURCES, {"**.html": {"silent": "false"}}, keywords=_CALLS)
    return list(dict.fromkeys(message for _, _, message, _, _ in found))


if __name__ == "__main__":
    for text in marked_texts():
        if text not in language("nb").messages:
            print(f'msgid {json.dumps(text, ensure_ascii=False)}\nmsgstr ""\n')
