"""The settings of a study that decide what a listener goes through."""

from django.db import models

from listening.models.protocol import between


class Procedure(models.Model):
    class HeadphoneCheck(models.TextChoices):
        OFF = "off", "Off"
        FLAG = "flag", "Flag those who fail"
        SCREEN = "screen", "Screen out those who fail"

    language = models.CharField(
        max_length=10,
        choices=[("en", "English"), ("de", "German (model-translated)")],
        default="en",
        help_text="Of the listener's pages. Write your own texts and questions in it too.",
    )
    consent_text = models.TextField(
        blank=True, help_text="Plain text, shown first. Leave empty for no consent step."
    )
    instructions_text = models.TextField(
        "extra instructions", blank=True, help_text="Plain text, shown below the standard instructions."
    )
    debrief_text = models.TextField(
        blank=True, help_text="Plain text, shown after the trials. Leave empty for none."
    )
    sound_check = models.BooleanField(default=True, help_text="Set the volume and show that sound is heard.")
    headphone_check = models.CharField(
        max_length=10,
        choices=HeadphoneCheck,
        default=HeadphoneCheck.FLAG,
        help_text="The Huggins-pitch test. It passes about 80% of headphone users and 20% of "
        "loudspeaker users, so screening out turns some good listeners away.",
    )
    practice = models.BooleanField(default=True, help_text="A few trials with feedback, on other speakers.")
    learning_min_plays = models.PositiveSmallIntegerField(
        "least plays while learning",
        default=1,
        validators=between(0, 10),
        help_text="Of each voice. 0 skips learning, and needs the voices playable during trials.",
    )
    learning_max_plays = models.PositiveSmallIntegerField(
        "most plays while learning",
        default=2,
        validators=between(1, 10),
        help_text="Of each voice. Unlimited study time would be a hidden variable.",
    )
    voices_during_trials = models.BooleanField(
        "enrolled voices playable during trials",
        default=False,
        help_text="Off tests memory. On tests perception, as a machine's task does.",
    )
    test_plays = models.PositiveSmallIntegerField(
        "plays of a test clip", default=1, validators=between(1, 10)
    )
    ask_confidence = models.BooleanField(
        "ask how sure", default=True, help_text="Three levels, which give each listener an ROC curve."
    )
    attention_checks = models.PositiveSmallIntegerField(
        default=2, validators=between(0, 6), help_text="Placed among the trials, and not counted as trials."
    )
    ask_familiarity = models.BooleanField("ask whether they knew a voice", default=True)
    show_result = models.BooleanField(
        "show listeners their result", default=False, help_text="A result can reach the next listener."
    )

    class Meta:
        abstract = True
