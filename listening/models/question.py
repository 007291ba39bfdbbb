"""The experimenter's own questions, and listeners' replies."""

from django.core.exceptions import ValidationError
from django.db import models

from listening.models.session import ListeningSession
from listening.models.study import Study


class Question(models.Model):
    """One of the experimenter's own questions."""

    class When(models.TextChoices):
        BEFORE = "before", "Before the trials"
        AFTER = "after", "After the trials"

    class Kind(models.TextChoices):
        CHOICE = "choice"
        NUMBER = "number"
        TEXT = "text"

    study = models.ForeignKey(Study, models.CASCADE, related_name="questions")
    name = models.SlugField("column name", max_length=40, db_index=False, help_text="Its name in the export.")
    text = models.CharField("question", max_length=500)
    when = models.CharField(max_length=10, choices=When, default=When.BEFORE)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.CHOICE)
    choices = models.TextField(blank=True, help_text="One a line.")
    minimum = models.FloatField(null=True, blank=True, help_text="For a number.")
    maximum = models.FloatField(null=True, blank=True, help_text="For a number.")
    required = models.BooleanField(default=False)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_question_a_name")]

    def __str__(self) -> str:
        return self.text

    def clean(self) -> None:
        if self.kind == self.Kind.CHOICE and len(self.options) < 2:
            raise ValidationError({"choices": "Give at least two different choices, one a line."})
        if self.minimum is not None and self.maximum is not None and self.minimum > self.maximum:
            raise ValidationError({"minimum": "The minimum cannot be above the maximum."})

    @property
    def options(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, self.choices.splitlines()))))


class Reply(models.Model):
    """What a listener said to a question."""

    session = models.ForeignKey(ListeningSession, models.CASCADE, related_name="replies")
    question = models.ForeignKey(Question, models.CASCADE, related_name="replies")
    value = models.TextField()

    class Meta:
        verbose_name_plural = "replies"
        constraints = [models.UniqueConstraint(fields=["session", "question"], name="one_reply_a_question")]

    def __str__(self) -> str:
        return self.value
