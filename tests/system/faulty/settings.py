"""The product's settings, with kinds of job that misbehave on purpose."""

from pathlib import Path

import listening.jobs
from listening.settings import *  # noqa: F403

listening.jobs.__path__.append(str(Path(__file__).parent / "jobs"))
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
