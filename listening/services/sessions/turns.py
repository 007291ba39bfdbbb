"""Makes listeners' writes to SQLite take turns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import OperationalError, connection, transaction

PATIENCE_SECONDS = 10

_turn = threading.Lock()


@contextmanager
def transaction_in_turn() -> Iterator[None]:
    """SQLite's own waiters sleep ever longer and lose to newcomers, so under load a few wait for seconds."""
    if connection.vendor != "sqlite":
        with transaction.atomic():
            yield
        return
    if not _turn.acquire(timeout=PATIENCE_SECONDS):
        raise OperationalError("database is locked")
    try:
        with transaction.atomic():
            yield
    finally:
        _turn.release()
