"""Calls in a child process.

METIS never runs in our own process, because a SIGTERM that arrives meanwhile can hang it. A live
worker sends all slow measures away, because Louvain too holds the GIL and would stall heartbeats.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO, Self, TypeVar, cast

Result = TypeVar("Result")
_Request = tuple[Callable[..., Any], tuple[Any, ...]]


class Apart:
    """Use it in a `with` block. The child starts at the first call, and ends with its parent."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            with suppress(BrokenPipeError), self._child:
                self._child.kill()

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Raises ChildProcessError if the child fails."""
        # Run as a file, the child imports only what its calls need. In a session of its own, it is
        # spared the terminal's Ctrl-C.
        self._child = child = self._child or subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
            pickle.dump((function, arguments), child.stdin, pickle.HIGHEST_PROTOCOL)
            child.stdin.flush()
            return cast(Result, pickle.load(child.stdout))
        raise ChildProcessError(f"the process for slow measures ended with status {child.wait()}")


def _serve() -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not reach the results.
    requests: SimpleQueue[_Request] = SimpleQueue()
    threading.Thread(target=_answer, args=(requests, results), daemon=True).start()
    # This thread only listens, so that it notices the parent's end even during a call.
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(sys.stdin.buffer))
    os._exit(0)


def _answer(requests: SimpleQueue[_Request], results: BinaryIO) -> None:
    try:
        while True:
            function, arguments = requests.get()
            pickle.dump(function(*arguments), results, pickle.HIGHEST_PROTOCOL)
            results.flush()
    except BrokenPipeError:
        pass  # The parent has gone.
    except BaseException:
        traceback.print_exc()
    os._exit(1)


if __name__ == "__main__":
    _serve()
