"""The product's settings, with one more URL, and SQLite's rollback journal if that is asked for."""

import os

from listening.settings import *  # noqa: F403
from listening.settings import DATABASES

ROOT_URLCONF = "benchmarks.load.urls"
if os.environ["BENCHMARK_DATABASE"] == "sqlite-rollback":
    DATABASES["default"]["OPTIONS"]["init_command"] = "PRAGMA journal_mode=DELETE; PRAGMA synchronous=FULL"
