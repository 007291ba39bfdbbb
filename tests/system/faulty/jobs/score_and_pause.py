"""Real scoring, whose first attempt waits for the test just before it would store its result."""

import os
import time

from django.conf import settings

from listening.services.machines import scoring


def run(job):
    commit = scoring.score(job)
    if job.attempt == 1:
        (settings.HOME / f"paused-{os.getpid()}").touch()
        while not (settings.HOME / "go-on").exists():
            time.sleep(0.05)
    return commit
