"""The secret key, generated once for each data folder."""

import secrets
import tempfile
from pathlib import Path


def read_or_create(home: Path) -> str:
    path = home / "secret_key"
    if not path.exists():
        # Written whole under another name (mode 600), so no process ever reads half a key.
        with tempfile.NamedTemporaryFile("w", dir=home, delete=False) as file:
            file.write(secrets.token_urlsafe(50))
        Path(file.name).replace(path)
    return path.read_text().strip()
