"""Where a listener is. Kept apart from the session, because it changes with every request."""

from django.db import models
from django.utils import timezone

from listening.models.session import ListeningSession


class Progress(models.Model):
    session = models.OneToOneField(
        ListeningSession, models.CASCADE, primary_key=True, related_name="progress"
    )
    revision = models.PositiveIntegerField(default=0)  # rises with each write, so that racing writes notice
    position = models.PositiveSmallIntegerField(default=0)  # the present step of the script
    seen_at = models.DateTimeField(default=timezone.now)
    plays = models.JSONField(default=dict)  # in the present step
    notes = models.JSONField(default=dict)  # what the step before left for this one
    script = models.JSONField()  # every step and sound, with the truth; never sent to a browser

    class Meta:
        verbose_name_plural = "progress"

    def __str__(self) -> str:
        return f"Step {self.position}"
