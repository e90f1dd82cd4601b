"""One call in a child process.

METIS and Louvain hold the GIL for seconds on a large graph, and METIS takes over SIGTERM while it
runs. In a thread they would stall a worker's heartbeats and scrapes, or spoil its shutdown.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

Argument = TypeVar("Argument")
Result = TypeVar("Result")

_NICENESS = 5


def run_apart(function: Callable[[Argument], Result], argument: Argument) -> Result:
    """`function(argument)`, at low priority. Raises ChildProcessError if the child fails."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import _serve; _serve()"]
    pipe = subprocess.PIPE
    # In a session of its own the child is spared the terminal's Ctrl-C, and ends with its parent.
    with (
        suppress(BrokenPipeError, EOFError, pickle.UnpicklingError),
        subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True) as child,
    ):
        assert child.stdin and child.stdout
        pickle.dump((function, argument), child.stdin, pickle.HIGHEST_PROTOCOL)
        child.stdin.flush()
        return cast(Result, pickle.load(child.stdout))
    raise ChildProcessError(f"the process for the slow measures ended with status {child.wait()}")


def _serve() -> None:
    os.nice(_NICENESS)
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not reach the results.
    function, argument = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with results:
        pickle.dump(function(argument), results)


def _end_with_parent() -> None:
    os.read(0, 1)  # Nothing more is sent, so this returns when the parent's end closes.
    os._exit(1)
