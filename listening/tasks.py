"""The one Celery task, which runs whichever job it is given."""

from importlib import import_module

from celery import Task
from django.db import close_old_connections

from listening.celery import app
from listening.services import jobs


def perform(job_id: int, worker: str) -> None:
    if job := jobs.claim(job_id, worker):
        jobs.execute(job, lambda job: import_module(f"listening.jobs.{job.kind}").run(job))


@app.task(bind=True)
def run_job(task: Task, job_id: int) -> None:
    close_old_connections()
    perform(job_id, task.request.hostname)
