"""Who may see what. Every staff query starts with `visible_to`."""

from typing import Any, Self, TypeVar

from django.db import models

Row = TypeVar("Row", bound=models.Model)


class OwnedQuerySet(models.QuerySet[Row]):
    """For models whose `OWNERS` names the path to their owners."""

    def visible_to(self, user: Any) -> Self:
        if not (user.is_active and user.is_staff):
            return self.none()
        if user.is_superuser:
            return self.all()
        return self.filter(**{self.model.OWNERS: user})  # type: ignore[attr-defined]
