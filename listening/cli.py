"""The `earwitness` command, which is also what manage.py runs."""

import os
import sys

from django.conf import settings
from django.core.management import execute_from_command_line

from engine.errors import InputError

# These work on files alone, so they must also run where no data folder can be made.
WITHOUT_DATA_FOLDER = {"benchmark", "compare", "score", "test", "help", "--help", "--version"}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "listening.settings")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # `export > file` on Windows too
    if sys.argv[1:] and sys.argv[1] not in WITHOUT_DATA_FOLDER:
        settings.HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        execute_from_command_line()
    except InputError as error:
        sys.exit(f"Error: {error}")
