"""From samples to the frames that systems model."""
