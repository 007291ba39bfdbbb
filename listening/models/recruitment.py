"""The settings of a study that decide who can take part and where they go afterwards."""

from django.core.validators import URLValidator
from django.db import models

WEB_ADDRESS = [URLValidator(schemes=["http", "https"])]


class Recruitment(models.Model):
    class Source(models.TextChoices):
        OPEN = "open", "An open link"
        PERSONAL = "personal", "Personal links"
        PROLIFIC = "prolific", "Prolific"
        SONA = "sona", "SONA"

    recruitment = models.CharField(max_length=10, choices=Source, default=Source.OPEN)
    id_parameter = models.SlugField(
        blank=True,
        db_index=False,
        help_text="The URL parameter that holds the participant id. Leave empty for the site's usual one.",
    )
    completion_code = models.CharField(
        max_length=100, blank=True, help_text="Given out only once the last answer is stored."
    )
    finished_url = models.CharField(
        "return URL when finished",
        max_length=500,
        blank=True,
        validators=WEB_ADDRESS,
        help_text="{id} stands for the participant id.",
    )
    no_consent_url = models.CharField(
        "return URL without consent", max_length=500, blank=True, validators=WEB_ADDRESS
    )
    screened_out_url = models.CharField(
        "return URL when screened out", max_length=500, blank=True, validators=WEB_ADDRESS
    )
    target_listeners = models.PositiveIntegerField(
        null=True,
        blank=True,
        help_text="Once this many have finished, newcomers are turned away and those under way finish.",
    )

    class Meta:
        abstract = True
