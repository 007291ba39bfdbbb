"""A Celery worker with its sweeper. The supervisor runs this module and holds its standard input open."""

import logging
import os
import sys
import threading
import time

import django
from django.db import close_old_connections
from django.utils import timezone

log = logging.getLogger(__name__)

SWEEP_SECONDS = 0.2


def sweep_forever(name: str) -> None:
    """Requeues jobs that were abandoned and tells the broker of those that are ready."""
    from listening.celery import app
    from listening.models import Worker
    from listening.services import jobs
    from listening.tasks import run_job

    next_heartbeat = 0.0
    while True:
        try:
            if time.monotonic() > next_heartbeat:
                Worker.objects.update_or_create(name=name, defaults={"seen_at": timezone.now()})
                jobs.release_abandoned(jobs.overdue())
                next_heartbeat = time.monotonic() + jobs.lease().total_seconds() / 6
            if ready := jobs.take_for_publishing():
                with app.connection_for_write() as broker:
                    broker.ensure_connection(max_retries=0)
                    for job_id in ready:
                        run_job.apply_async([job_id], connection=broker)
        except Exception as error:  # the database or broker is away; the next sweep tries again
            log.warning("The sweep failed: %s", error)
            close_old_connections()
        time.sleep(SWEEP_SECONDS)


def exit_with_supervisor(name: str) -> None:
    """The pipe closes however the supervisor ends, even by kill -9, so no worker is left behind."""
    from listening.models import Worker
    from listening.services import jobs

    os.read(sys.stdin.fileno(), 1)
    try:
        jobs.hand_back(name)
        Worker.objects.filter(name=name).delete()
    finally:
        os._exit(0)


def main(name: str) -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # listeners come first
    django.setup()
    from listening.tasks import app

    for target in (sweep_forever, exit_with_supervisor):
        threading.Thread(target=target, args=[name], daemon=True).start()
    # The solo pool, since prefork is unreliable on Windows and macOS.
    app.Worker(
        hostname=name,
        pool="solo",
        concurrency=1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


if __name__ == "__main__":
    main(sys.argv[1])
