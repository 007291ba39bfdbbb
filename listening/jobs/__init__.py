"""One module for each kind of job, named as the kind is stored.

Each has `run(job) -> Commit | None`. It does the slow work outside any transaction and returns a
function that stores the result; see `listening.services.jobs`.
"""
