"""A Debian server in a scratch folder, on which the runbook's commands and deploy/install.sh really run.

Their absolute paths are moved into the folder, and their port to a free one. The programs that would change
this machine are stand-ins, which note their calls. The one for systemctl runs the real service as the unit says.
"""

import re
import shutil
import subprocess
import sys

from tests.support.client import over_http
from tests.support.postgres import free_port
from tests.support.processes import ROOT, environment

_STAND_INS = {
    "apt-get": "",
    "chown": "",
    "dpkg": 'cat "$MACHINE/edited-files" 2>/dev/null',
    "useradd": 'touch "$MACHINE/has-user"',
    "id": 'if [ "$1" = -u ]; then echo 0; else test -e "$MACHINE/has-user"; fi',
    "runuser": '[ "$1 $2 $3" = "-u nbf-rating --" ] && test -e "$MACHINE/has-user" && shift 3 && exec "$@"',
    "systemctl": """
        unit() { sed -n "s/^$1=//p" "$MACHINE/etc/systemd/system/nbf-rating.service"; }
        case "$1 $2" in "stop nbf-rating" | "restart nbf-rating")
            flock --nonblock "$MACHINE/running" true || kill "$(cat "$MACHINE/pid")"
            flock "$MACHINE/running" true
        esac
        if [ "$1 $2" = "restart nbf-rating" ]; then
            exec 9>"$MACHINE/running" >>"$MACHINE/journal" 2>&1 && flock 9
            [ "$(unit StandardOutput)" != null ] || exec >/dev/null
            cd "$(unit WorkingDirectory)" || exit
            NBF_HELPER=false $(unit ExecStart) &
            echo $! >"$MACHINE/pid"
        fi
    """,
    # A venv that borrows the tests' packages. Its pip fails while the file `no-network` is there.
    "python3": f"""
        mkdir "$3/bin" && cd "$3/bin" || exit
        printf '#!/bin/sh\\nexec "{sys.executable}" "$@"\\n' >python
        printf '#!/bin/sh\\nexec "{sys.executable}" -m app.cli "$@"\\n' >nbf-rating
        printf '#!/bin/sh\\ntest ! -e "$MACHINE/no-network"\\n' >pip
        chmod +x ./*
    """,
}


def commands_under(heading):
    """Return the first block of commands under a heading of the runbook."""
    runbook = (ROOT / "docs" / "operations.md").read_text("utf-8")
    return re.search(rf"# {heading}\n.*?```sh\n(.*?)```", runbook, re.S)[1]


class Machine:
    """The server. `root` is its /, `home` is where its volunteer stands, and `folder` is the service's own."""

    def __init__(self, scratch):
        self.root = scratch / "machine"
        self.home = self.root / "root"
        self.folder = self.root / "var/lib/nbf-rating"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._programs = scratch / "stand-ins"
        self._repository = scratch / "repository"
        self._programs.mkdir()
        for name, script in _STAND_INS.items():
            (self._programs / name).write_text(f'#!/bin/sh\necho "{name} $*" >>"$MACHINE/calls"\n{script}\n')
            (self._programs / name).chmod(0o755)
        self.home.mkdir(parents=True)
        shutil.copytree(ROOT / "deploy", self._repository / "deploy")
        for file in (self._repository / "deploy").iterdir():
            file.write_text(self._moved(file.read_text()))
        self._publish()

    def _moved(self, text):
        """Return a text with its system paths in the scratch folder, and its port a free one."""
        text = re.sub(r"\b8000\b", str(self.port), text)
        return re.sub(r"/(?:etc|opt|usr/local|var/lib)/", lambda found: f"{self.root}{found[0]}", text)

    def _publish(self):
        """Commit what is in the repository that the runbook clones."""
        self.run('cd "$REPOSITORY"; git init -q; git add .; git -c user.name=A -c user.email=a@b commit -qm Release')

    def publish_the_real_package(self):
        """Put the package in the repository, and have the script install it into a real venv from now on."""
        for name in ("app", "migrations"):
            shutil.copytree(ROOT / name, self._repository / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("pyproject.toml", "constraints.txt", "README.md"):
            shutil.copy(ROOT / name, self._repository)
        self._publish()
        (self._programs / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')

    def run(self, commands, status=0):
        """Run shell commands until one fails, check the status, and return all that the terminal has shown."""
        variables = environment(None) | {"MACHINE": str(self.root), "REPOSITORY": str(self._repository)}
        variables["PATH"] = f"{self._programs}:{self.root}/usr/local/bin:{variables['PATH']}"
        done = subprocess.run(
            ["bash", "-ec", self._moved(commands)],
            cwd=self.home,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=600,
        )
        assert done.returncode == status, done.stdout + self.read("journal")
        return done.stdout

    def read(self, path):
        """Return the text of a file on the machine, such as `journal` or `calls`. One that is missing is empty."""
        file = self.root / path
        return file.read_text("utf-8") if file.exists() else ""

    def client(self, user):
        """Return a client of the service, with a new token for a user."""
        return over_http(self, self.run(f"nbf-rating token add {user}").strip())

    def wipe(self):
        """Stop the service, and delete everything on the machine."""
        self.run("systemctl stop nbf-rating")
        shutil.rmtree(self.root)
        self.home.mkdir(parents=True)
