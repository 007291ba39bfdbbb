"""The long-running processes: the web server, the worker, and the supervisor that keeps a worker alive."""
