"""The process that answers a worker's costly requests: see `app.http.runners`."""

import os
import signal
import sys

if __name__ == "__main__":
    for each in (signal.SIGINT, signal.SIGTERM):  # Ctrl-C and systemd reach us too, but running requests may finish.
        signal.signal(each, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(10)  # Before the imports, which take a while.

    from app.http.runners import serve_jobs
    from app.main import create_app

    serve_jobs(create_app)
