"""Recent attempts to log in, kept in the database so that all server processes count together."""

from django.db import models
from django.utils import timezone


class LoginAttempt(models.Model):
    counter = models.CharField(max_length=64, db_index=True)  # a keyed hash: no address or name is kept
    made_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"A login attempt at {self.made_at}"
