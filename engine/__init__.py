"""Signal processing, systems and statistics. Knows nothing of Django or Celery."""
