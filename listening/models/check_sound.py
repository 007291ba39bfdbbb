"""The sounds of the sound, headphone and attention checks, which all studies share."""

from django.db import models


class CheckSound(models.Model):
    class Kind(models.TextChoices):
        TONES = "tones"
        HUGGINS = "huggins"

    kind = models.CharField(max_length=10, choices=Kind)
    answer = models.PositiveSmallIntegerField()  # how many tones, or which noise hides the pitch
    variant = models.PositiveSmallIntegerField()
    audio = models.FileField(max_length=200)
    seconds = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "answer", "variant"], name="one_check_sound_a_variant")
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.answer}"
