"""Draws a study's speakers and cuts its clips."""

from listening.models import Job
from listening.services import jobs
from listening.services.sessions import check_sounds
from listening.services.study import building


def run(job: Job) -> jobs.Commit:
    assert job.study
    build = building.prepare(job.study, job.arguments["rejected_clips"], jobs.progress_of(job))
    check_sounds.ensure()

    def commit() -> None:
        building.store(build)
        job.message = build.summary

    return commit
