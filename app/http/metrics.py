"""What the service counts, for Prometheus.

Several workers add up their figures through files in the folder that PROMETHEUS_MULTIPROC_DIR names.
"""

import os
import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess, values
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from app.services.core.backups import Health

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_FILE_BYTES = 1024 * 1024
"""Every route with every status takes about half of this."""


def _reserve_room(folder: str) -> None:
    """Write out this worker's files of figures in full. If the disk has no room, let the worker count in memory.

    prometheus_client maps files with holes, and the system kills a process that fills a hole on a full disk.
    """
    files = [Path(folder, f"{kind}_{os.getpid()}.db") for kind in ("counter", "histogram", "gauge_livesum")]
    try:
        for file in files:
            if not file.exists():
                file.write_bytes(bytes(_FILE_BYTES))
    except OSError:
        for file in files:
            file.unlink(missing_ok=True)
        del os.environ[_FOLDER_VARIABLE]
        values.ValueClass = values.MutexValue


if os.environ.get(_FOLDER_VARIABLE):  # This must come before the first metric is made.
    _reserve_room(os.environ[_FOLDER_VARIABLE])

_REGISTRY = CollectorRegistry()
_BUCKET_SECONDS = (0.005, 0.025, 0.1, 0.5, 2, 10, 30)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")

REQUESTS = Counter("nbf_requests", "Requests.", ["method", "route", "status"], registry=_REGISTRY)
TIMES = Histogram(
    "nbf_request_seconds", "The time of a request.", ["method", "route"], buckets=_BUCKET_SECONDS, registry=_REGISTRY
)
LOCK_WAITS = Histogram(
    "nbf_lock_wait_seconds", "A writer's wait for its turn.", buckets=_BUCKET_SECONDS, registry=_REGISTRY
)
QUEUE = Gauge("nbf_lane_queue", "Costly jobs that wait.", multiprocess_mode="livesum", registry=_REGISTRY)
JOBS = Counter("nbf_lane_jobs", "Costly jobs that are over.", ["outcome"], registry=_REGISTRY)
REFUSALS = Counter("nbf_lane_refusals", "Reads that were refused.", ["cause"], registry=_REGISTRY)

# A label is reported only once it has been used, and these should be there from the start.
for _outcome in ("done", "dropped", "failed"):
    JOBS.labels(_outcome)
for _cause in ("queue_full", "address_limit", "too_many_readers"):
    REFUSALS.labels(_cause)


def record_request(method: str, route: str, status: int, seconds: float) -> None:
    """Count a finished request and its time. An unusual method is counted as "other"."""
    if method not in _METHODS:
        method = "other"
    REQUESTS.labels(method, route, status).inc()
    TIMES.labels(method, route).observe(seconds)


def report() -> bytes:
    """Return all the metrics in Prometheus's text format, added up over the workers if they share a folder."""
    folder = os.environ.get(_FOLDER_VARIABLE)
    if not folder:
        return generate_latest(_REGISTRY)
    _forget_dead_workers(folder)
    all_workers = CollectorRegistry()
    multiprocess.MultiProcessCollector(all_workers, folder)  # type: ignore[no-untyped-call]
    return generate_latest(all_workers)


def _forget_dead_workers(folder: str) -> None:
    """Delete the gauges of workers that no longer run, or a crashed worker's queue would stand for ever."""
    if sys.platform == "win32":  # It has no harmless way to ask whether a process runs.
        return
    for file in Path(folder).glob("gauge_livesum_*.db"):
        pid = int(file.stem.removeprefix("gauge_livesum_"))
        try:
            os.kill(pid, 0)
        except OSError:
            multiprocess.mark_process_dead(pid, folder)  # type: ignore[no-untyped-call]


def report_backups(health: Health, fetched_at: datetime | None) -> bytes:
    """Return the metrics of the backups in Prometheus's text format. They are the same in every worker."""
    newest_time = health.newest.written_at.timestamp() if health.newest else 0
    fetch_time = fetched_at.timestamp() if fetched_at else 0
    gauges = [
        GaugeMetricFamily("nbf_backup_failing", "1 while the backups fail.", health.failure is not None),
        GaugeMetricFamily("nbf_backup_overdue", "1 while a backup is overdue.", health.is_overdue),
        GaugeMetricFamily("nbf_backup_timestamp_seconds", "When the newest backup was taken, or 0.", newest_time),
        GaugeMetricFamily("nbf_backup_fetch_timestamp_seconds", "When a backup was last fetched, or 0.", fetch_time),
    ]
    return generate_latest(_Gauges(gauges))


@dataclass
class _Gauges(Collector):
    """Figures that have just been read. A `Gauge` would be stored in the workers' files, and be added up."""

    gauges: list[GaugeMetricFamily]

    def collect(self) -> list[GaugeMetricFamily]:
        """Return the figures."""
        return self.gauges
