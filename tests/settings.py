"""The product's settings, in a data folder that is thrown away."""

import atexit
import os
import shutil
import tempfile

os.environ["EARWITNESS_HOME"] = _home = tempfile.mkdtemp(prefix="earwitness-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

from listening.settings import *  # noqa: E402, F403
from listening.settings import DATABASES  # noqa: E402

if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, not memory, so that threads meet the same locking as in use.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would list all static files first
