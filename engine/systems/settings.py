"""A system's settings are the fields of its dataclass. Forms and command lines are made from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from engine.errors import InputError

Value = TypeVar("Value", int, float, str)


@dataclass(frozen=True)
class Setting:
    default: Any
    label: str
    help: str
    choices: Mapping[str, str] | None = None
    limits: tuple[float, float] | None = None

    def parse(self, name: str, given: object) -> Any:
        """The given value, or its text, as this setting's type."""
        kind = type(self.default)
        try:
            value = kind(str(given).strip())
        except ValueError:
            wanted = "a whole number" if kind is int else "a number"
            raise InputError(f"The setting {name} must be {wanted}, not “{given}”.") from None
        if self.choices and value not in self.choices:
            raise InputError(f"The setting {name} must be one of {', '.join(self.choices)}, not “{given}”.")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise InputError(
                f"The setting {name} must be from {self.limits[0]:g} to {self.limits[1]:g}, not {given}."
            )
        return value


def setting(
    default: Value,
    label: str,
    help: str,
    choices: Mapping[str, str] | None = None,
    limits: tuple[float, float] | None = None,
) -> Value:
    """Declares a field of a system."""
    return field(default=default, metadata={"setting": Setting(default, label, help, choices, limits)})


def settings_of(system: Any) -> dict[str, Setting]:
    """The settings of a system or its class, by name."""
    return {each.name: each.metadata["setting"] for each in fields(system)}
