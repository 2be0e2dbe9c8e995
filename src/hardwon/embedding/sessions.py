"""Run a graph with onnxruntime, with some of its weights replaced."""

import os
import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

from hardwon.embedding.forks import restart_after_fork
from hardwon.records.errors import HardwonError, InputError, LocalModelError

T = TypeVar("T")
_IF_DAMAGED = "Replace a damaged file, or delete it from Hugging Face's cache and it will be fetched again."
_WORTH_A_COPY = 50_000_000
"""Bytes of a graph up to which a second session of it is kept for calls that come at once."""


class Session:
    def __init__(self, graph: Path | bytes, weights: Mapping[str, NDArray[Any]]) -> None:
        # The official builds report usage unless this is set before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        # onnxruntime keeps only pointers to these.
        self._weights = {name: onnxruntime.OrtValue.ortvalue_from_numpy(array) for name, array in weights.items()}
        self._session = self._open(graph, threads())
        self.inputs = {node.name for node in self._session.get_inputs()}
        is_small = isinstance(graph, Path) and graph.stat().st_size < _WORTH_A_COPY
        self._on_one_core = loaded_once(lambda: self._open(graph, 1)) if is_small and threads() != 1 else None
        self._running: set[int] = set()
        self._turns = threading.Semaphore(_cores_to_share())
        restart_after_fork(self)

    def restart(self) -> None:
        """Never freed in a child, where that would wait for ever for threads that were not copied."""
        import ctypes

        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._session))
        self._running, self._turns = set(), threading.Semaphore(_cores_to_share())

    def run(self, feed: Mapping[str, NDArray[Any]], *, in_bulk: bool = False) -> list[NDArray[Any]]:
        """A lone call takes all cores. Calls at once take one each, since threads that wait for a core spin.

        Unless they are `in_bulk`, they take turns so as to leave a core for the Python around them.
        """
        self._running.add(caller := threading.get_ident())
        try:
            session = self._on_one_core() if self._on_one_core and len(self._running) > 1 else self._session
            with nullcontext() if in_bulk or not self._on_one_core else self._turns:
                outputs: list[NDArray[Any]] = session.run(None, feed)
        finally:
            self._running.discard(caller)
        return outputs

    def _open(self, graph: Path | bytes, cores: int) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # The last level is for convolutions, and only slows the start.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.intra_op_num_threads = cores
        # Threads that spin on after a call would starve the work that follows it.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        for name, value in self._weights.items():
            options.add_initializer(name, value)
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def usable_cores() -> int:
    return threads() or os.cpu_count() or 1


def _cores_to_share() -> int:
    return max(usable_cores() - 1, 1)


def threads() -> int:
    """0 is one for each core. Processes that share cores are faster with fewer each."""
    if not (threads := os.environ.get("HARDWON_THREADS") or "0").isdecimal():
        raise InputError(f"HARDWON_THREADS must be a whole number, not {threads!r:.60}.")
    return int(threads)


@cache
def load_tokenizer(file: Path) -> Any:
    """It neither pads nor cuts. The reader and the default embedder share one."""
    from tokenizers import Tokenizer

    try:
        tokenizer = Tokenizer.from_file(str(file))
    except Exception as error:
        raise LocalModelError(f"{file} cannot be read as a tokenizer ({error!s:.200}). {_IF_DAMAGED}") from error
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


class _Loading:
    def __init__(self) -> None:
        self.restart()
        restart_after_fork(self)

    def restart(self) -> None:
        self.lock = threading.Lock()


def loaded_once(load: Callable[..., T]) -> Callable[..., T]:
    """Cache a model's loader, so that threads which start together load it once. A failure is tried again."""
    loading, cached = _Loading(), cache(load)

    @wraps(load)
    def loaded(*arguments: str) -> T:
        try:
            with loading.lock:
                return cached(*arguments)
        except HardwonError:
            raise
        except Exception as error:
            raise LocalModelError(
                f"A local model could not be loaded ({type(error).__name__}: {error!s:.300}). {_IF_DAMAGED}"
            ) from error

    return loaded
