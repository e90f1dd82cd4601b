"""Run a function in child processes.

The pools of `multiprocessing` will not do. They run the caller's script again, refuse a daemonic
caller, and outlive a parent that is killed.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, TypeVar

Result = TypeVar("Result")


def call_in_child(function: Callable[..., Result], *arguments: Any) -> Result:
    """Raises ChildProcessError if the child fails. The child ends with its parent."""
    return call_in_children(function, [arguments])[0]


def call_in_children(
    function: Callable[..., Result], calls: Sequence[tuple[Any, ...]]
) -> list[Result]:
    """Like `call_in_child`, with a child for each tuple of arguments, all running at once."""
    results: list[Result] = []
    children = [_start_child() for _ in calls]
    with suppress(OSError), ExitStack() as stack:  # A child that dies early breaks the pipe.
        for child in children:
            stack.enter_context(child)
            stack.callback(child.kill)
        # The function goes first, so that all children import its module at the same time.
        for messages in ([function] * len(calls), calls):
            for child, message in zip(children, messages, strict=True):
                assert child.stdin
                pickle.dump(message, child.stdin, pickle.HIGHEST_PROTOCOL)
                child.stdin.flush()
        for child in children:
            assert child.stdout
            result = child.stdout.read()
            if child.wait() != 0:
                break
            results.append(pickle.loads(result))
        else:
            return results
    raise ChildProcessError(f"the process for slow measures ended with status {child.wait()}")


def _start_child() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", __file__],  # Run as a file, it imports only what the call needs.
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # These keep the terminal's Ctrl-C from the child, on POSIX and on Windows.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _exit_with_parent(pipe: int) -> None:
    os.read(pipe, 1)  # The parent sends nothing more, so this returns only once it has gone.
    os._exit(1)


if __name__ == "__main__":
    # The pipes leave the standard streams: a library may print, and on Windows a pending read of
    # standard input blocks the loading of libraries.
    from_parent, to_parent = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        with os.fdopen(from_parent, "rb", closefd=False) as messages:
            function, arguments = pickle.load(messages), pickle.load(messages)
    except (EOFError, pickle.UnpicklingError):
        sys.exit(1)  # The parent has gone already.
    threading.Thread(target=_exit_with_parent, args=[from_parent], daemon=True).start()
    with suppress(BrokenPipeError), os.fdopen(to_parent, "wb") as pipe:
        pickle.dump(function(*arguments), pipe, pickle.HIGHEST_PROTOCOL)
