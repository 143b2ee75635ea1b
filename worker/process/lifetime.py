"""Child processes that never outlive their parent."""

import os
import queue
import subprocess
import sys
import threading


def start(module: str, *arguments: str, answers: bool = False) -> "subprocess.Popen[bytes]":
    # -P keeps the working folder off the import path. The child gets its own process group, so
    # that Ctrl-C reaches only the parent. It stays in the session, because Linux compares nice
    # values only within one.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if answers else None,
        bufsize=0,
        process_group=0,
    )


def stop(process: "subprocess.Popen[bytes]") -> None:
    with process:
        process.kill()


def follow_parent() -> queue.SimpleQueue[str]:
    """The parent's lines. This process exits when their pipe closes, however the parent ended."""
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        with os.fdopen(os.dup(0)) as pipe:
            for line in pipe:
                lines.put(line)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    return lines
