"""Typing a table in a forked process.

Polars' threads do not survive a fork, and it waits for them for ever. So a child that has
inherited Polars hands that work to a fresh interpreter, which lives as long as the child does.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

from neurofit.fronts import in_this_front


class _Helper:
    def __init__(self) -> None:
        self.reset(is_needed=False)

    def reset(self, is_needed: bool) -> None:
        self.is_needed, self.lock = is_needed, threading.Lock()
        self.process: Any = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        request = pickle.dumps((in_this_front(function), arguments))
        with self.lock:
            process, self.process = self.process or _start(), None  # lost if this is interrupted
            process.stdin.write(request)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
            self.process = process
        if error:
            raise error
        return result


def _start() -> Any:
    program = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import serve; serve()"
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, "-c", program], stdin=pipe, stdout=pipe, start_new_session=True
    )


def serve() -> None:
    requests: Any = sys.stdin.buffer
    while requests.peek():
        try:
            function, arguments = pickle.load(requests)
            answer: tuple[Any, Exception | None] = function(*arguments), None
        except Exception as error:
            answer = None, error
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.flush()


helper = _Helper()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: helper.reset("polars" in sys.modules))
