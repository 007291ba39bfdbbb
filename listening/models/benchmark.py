"""A run of the papers' machine experiments on a corpus."""

from django.db import models

from listening.models.corpus import Corpus
from listening.models.job import Job
from listening.models.ownership import OwnedQuerySet


class Benchmark(models.Model):
    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="benchmarks")
    settings = models.JSONField()
    model = models.CharField("embedding model", max_length=500, blank=True)
    # The corpus as it was at the start, so that all workers make one plan even if it changes meanwhile.
    inventory = models.JSONField(null=True)
    jobs = models.ManyToManyField(Job, related_name="benchmarks")
    report = models.JSONField(null=True)
    created_at = models.DateTimeField("started", auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    OWNERS = "corpus__owners"
    objects = OwnedQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Benchmark {self.pk} of {self.corpus}"
