"""The settings of a study that decide its lineups and clips."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models


def between(low: float, high: float) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(low), MaxValueValidator(high)]


class Protocol(models.Model):
    class LineupSex(models.TextChoices):
        SINGLE = "single", "One sex a lineup, where the corpus allows"
        FEMALE = "f", "Women only"
        MALE = "m", "Men only"
        MIXED = "mixed", "Both, balanced between enrolled speakers and outsiders"

    class Channel(models.TextChoices):
        RECORDED = "recorded", "As recorded"
        TELEPHONE = "telephone", "Telephone (8 kHz, 300 to 3,400 Hz, mu-law)"

    class Degrade(models.TextChoices):
        ALL = "all", "All clips"
        TEST = "test", "Test clips only"

    enrolled_count = models.PositiveSmallIntegerField(
        "enrolled speakers", default=10, validators=between(2, 30), help_text="The voices to learn."
    )
    outsider_count = models.PositiveSmallIntegerField(
        "outsiders", default=10, validators=between(2, 60), help_text="Speakers heard only in trials."
    )
    enrol_seconds = models.FloatField(
        "enrolment length", default=5, validators=between(1, 30), help_text="Seconds."
    )
    test_seconds = models.FloatField(
        "test length", default=5, validators=between(1, 30), help_text="Seconds."
    )
    clips_per_speaker = models.PositiveSmallIntegerField(
        "test clips a speaker",
        default=1,
        validators=between(1, 5),
        help_text="With more than one, outsiders start to sound familiar.",
    )
    lineup_count = models.PositiveSmallIntegerField(
        "lineups",
        null=True,
        blank=True,
        validators=between(1, 16),
        help_text="Leave empty for as many as the corpus allows, up to 4. Lineups share no speaker, "
        "and more of them add far more power than more listeners do.",
    )
    lineup_sex = models.CharField(
        "sex",
        max_length=10,
        choices=LineupSex,
        default=LineupSex.SINGLE,
        help_text="Enrolled speakers and outsiders always match, so that sex gives nothing away.",
    )
    channel = models.CharField(max_length=10, choices=Channel, default=Channel.RECORDED)
    noise_snr_db = models.FloatField(
        "noise",
        null=True,
        blank=True,
        validators=between(-10, 60),
        help_text="The speech-to-noise ratio in dB of added pink noise. Leave empty for none.",
    )
    degrade = models.CharField(
        "telephone and noise apply to",
        max_length=10,
        choices=Degrade,
        default=Degrade.ALL,
        help_text="With test clips only, voices are learnt as recorded and tested under the condition.",
    )
    sample_rate = models.PositiveIntegerField(
        choices=[(16000, "16 kHz"), (24000, "24 kHz"), (44100, "44.1 kHz"), (48000, "48 kHz")],
        default=16000,
        help_text="Of every clip. Systems use nothing above 8 kHz, so a higher rate favours listeners.",
    )

    class Meta:
        abstract = True
