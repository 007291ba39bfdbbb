from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser
from django.urls import reverse

from listening.processes import server
from listening.services import accounts


class Command(BaseCommand):
    help = "Runs the web server, and a worker too unless REDIS_URL is set."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *, port: int, **options: Any) -> None:
        embedded = settings.BROKER_URL == "memory://"
        with server.until_interrupted(), server.started("127.0.0.1", port, worker=embedded) as listener:
            user, password = accounts.first_login()
            # Once it has been used, the password stays out of the server's logs.
            shown = password if password and not user.last_login else "(your password)"
            self.stdout.write(f"Dashboard: {server.address(listener)}{reverse('dashboard:index')}")
            self.stdout.write(f"Login: {user.username} / {shown}")
            self.stdout.flush()
            server.serve(listener)
