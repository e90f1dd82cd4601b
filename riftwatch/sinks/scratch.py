"""A folder for unfinished work, which does not outlast its run for long, however that ends."""

import shutil
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import IO

_LOCK = "lock"
_RANDOM_PART = "[a-z0-9_]" * 8  # This is what `mkdtemp` adds to the prefix.
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """An empty folder under `parent`. Those that killed runs left there are removed first.

    A run holds a lock in its folder, which the system releases when the process ends.
    """
    for abandoned in parent.glob(prefix + _RANDOM_PART):
        if not abandoned.is_symlink():
            with suppress(OSError):
                _remove(abandoned, _lock(abandoned))
    folder, lock = _create(parent, prefix)
    with _removed_on_signal(folder):
        try:
            (folder / "files").mkdir()
            yield folder / "files"
        finally:
            _remove(folder, lock)


def _create(parent: Path, prefix: str) -> tuple[Path, IO[bytes] | None]:
    while True:
        folder = Path(mkdtemp(prefix=prefix, dir=parent))
        try:
            return folder, _lock(folder)
        except (BlockingIOError, FileExistsError, FileNotFoundError):
            continue  # Before it was locked, another run took it for abandoned.
        except OSError:
            return folder, None  # Where nothing can be locked, nothing is taken for abandoned.


def _lock(folder: Path) -> IO[bytes]:
    """Raises OSError if a living run holds the folder."""
    path = folder / _LOCK
    if sys.platform == "win32":
        path.unlink(missing_ok=True)  # Windows refuses this while the file is open.
        return path.open("xb")
    import fcntl

    with ExitStack() as on_failure:
        lock = on_failure.enter_context(path.open("ab"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        path.stat()  # The previous holder may just have removed it.
        on_failure.pop_all()
    return lock


def _remove(folder: Path, lock: IO[bytes] | None) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if lock:
        lock.close()
        shutil.rmtree(folder, ignore_errors=True)  # Windows and NFS kept the open file.


@contextmanager
def _removed_on_signal(folder: Path) -> Iterator[None]:
    """The handler does the work itself, since numba's compiler would swallow an exception."""

    def end(number: int, _: object) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        sys.exit(128 + number)  # A container's first process survives its own signal.

    with ExitStack() as handlers:
        for number in _ENDING_SIGNALS:
            is_fatal = signal.getsignal(number) == signal.SIG_DFL
            if is_fatal and threading.current_thread() is threading.main_thread():
                handlers.callback(signal.signal, number, signal.signal(number, end))
        yield
