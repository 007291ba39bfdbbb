"""The web server, and what `serve` and `demo` do around it."""

import errno
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import waitress
from django.core.management import call_command

from engine.errors import InputError
from listening.processes.supervisor import supervised_worker


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Ctrl-C or SIGTERM leaves the block quietly, so that what it started is stopped in order."""
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield


@contextmanager
def started(host: str, port: int, *, worker: bool) -> Iterator[socket.socket]:
    """Takes the port, migrates, and keeps a worker running if asked."""
    with ExitStack() as stack:
        listener = stack.enter_context(_bind(host, port))
        call_command("migrate", verbosity=0)
        if worker:
            stack.enter_context(supervised_worker())
        yield listener


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{host}:{port}"


def serve(listener: socket.socket) -> None:
    from listening.wsgi import application

    # The default limit of 100 connections times out half of 200 listeners.
    waitress.serve(application, sockets=[listener], threads=8, connection_limit=2000, asyncore_use_poll=True)


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), backlog=1024)
    except OverflowError as error:
        raise InputError(f"A port is a number up to 65535, not {port}.") from error
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is already in use. Choose another with --port.") from error
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}") from error
