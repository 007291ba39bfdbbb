import os
import signal
import time


def run(job):
    match job.arguments["how"]:
        case "raise":
            raise ZeroDivisionError("as always")
        case "die":
            os.kill(os.getpid(), signal.SIGKILL)
        case "hang":
            time.sleep(600)
