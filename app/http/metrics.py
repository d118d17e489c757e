"""What the service counts, for Prometheus.

Several workers add up their figures through files in the folder that PROMETHEUS_MULTIPROC_DIR names.
"""

import os
import sys
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess, values

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_FILE_BYTES = 1 << 20
"""Every route with every status takes about half of this."""


def _reserve_room(folder: str) -> None:
    """prometheus_client maps files with holes, and the system kills a process that fills a hole on a full disk.

    So the files are written out first. A worker that finds no room for them counts for itself.
    """
    files = [Path(folder, f"{kind}_{os.getpid()}.db") for kind in ("counter", "histogram", "gauge_livesum")]
    try:
        for file in (each for each in files if not each.exists()):
            file.write_bytes(bytes(_FILE_BYTES))
    except OSError:
        for file in files:
            file.unlink(missing_ok=True)
        del os.environ["PROMETHEUS_MULTIPROC_DIR"]
        values.ValueClass = values.MutexValue


if _folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
    _reserve_room(_folder)

_OWN = CollectorRegistry()
_SECONDS = (0.005, 0.025, 0.1, 0.5, 2, 10, 30)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")

REQUESTS = Counter("nbf_requests", "Requests.", ["method", "route", "status"], registry=_OWN)
TIMES = Histogram("nbf_request_seconds", "The time of a request.", ["method", "route"], buckets=_SECONDS, registry=_OWN)
LOCK_WAITS = Histogram("nbf_lock_wait_seconds", "A writer's wait for its turn.", buckets=_SECONDS, registry=_OWN)
QUEUE = Gauge("nbf_lane_queue", "Costly jobs that wait.", multiprocess_mode="livesum", registry=_OWN)
JOBS = Counter("nbf_lane_jobs", "Costly jobs that are over.", ["outcome"], registry=_OWN)
REFUSALS = Counter("nbf_lane_refusals", "Reads that were refused.", ["cause"], registry=_OWN)
for _counter, _labels in (
    (JOBS, ("done", "dropped", "failed")),
    (REFUSALS, ("queue_full", "address_limit", "too_many_readers")),
):
    for _label in _labels:
        _counter.labels(_label)


def record_request(method: str, route: str, status: int, seconds: float) -> None:
    method = method if method in _METHODS else "other"
    REQUESTS.labels(method, route, status).inc()
    TIMES.labels(method, route).observe(seconds)


def _forget_dead_workers(folder: str) -> None:
    """Or a crashed worker's queue would stand for ever. On Windows there is no harmless way to ask."""
    for file in Path(folder).glob("gauge_livesum_*.db") if sys.platform != "win32" else ():
        try:
            os.kill(pid := int(file.stem.rpartition("_")[2]), 0)
        except OSError:
            multiprocess.mark_process_dead(pid, folder)  # type: ignore[no-untyped-call]


def report() -> bytes:
    if not (folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR")):
        return generate_latest(_OWN)
    _forget_dead_workers(folder)
    multiprocess.MultiProcessCollector(registry := CollectorRegistry(), folder)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
