"""Personal links."""

from django.db import models

from listening.models.study import Study, new_token


class Invitation(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="invitations")
    participant_id = models.CharField(max_length=200)
    token = models.CharField(max_length=32, unique=True, default=new_token)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["study", "participant_id"], name="one_invitation_a_participant")
        ]

    def __str__(self) -> str:
        return self.participant_id
