"""Calling a user's function in a child of the worker, which a crash or a timeout ends alone.

The child serves successive calls, so that it imports the user's libraries once.
"""

import atexit
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from subprocess import Popen
from typing import Any

from drm_core.pipeline.context import TaskContext
from drm_core.pipeline.failures import TaskError
from drm_core.pipeline.input_files import InputFiles
from drm_core.pipeline.processes import create_exit_error, create_timeout_error, start_process
from drm_core.utils.errors import InputError
from drm_core.utils.user_code import ImportPath, check_hashed_code, describe_error

_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as m; m.serve_calls()"
_POLL_SECONDS = 0.05


class _Child(threading.local):
    """Each thread of a Dask worker has its own."""

    def __init__(self) -> None:
        self.stack = ExitStack()
        self.identity: object = None
        atexit.register(self.stack.close)

    def start(self, function: ImportPath, environment: dict[str, str]) -> None:
        if self.identity != (function, environment):
            self.stop()
            self.process, self.connection = self.stack.enter_context(
                _start_server(function.directory, environment)
            )
            self.identity = function, environment

    def stop(self) -> None:
        self.identity = None
        self.stack.close()


_child = _Child()


@contextmanager
def _start_server(
    directory: str, environment: dict[str, str]
) -> Iterator[tuple[Popen[bytes], Connection]]:
    connection, child_connection = Pipe()
    descriptor = child_connection.fileno()
    search_path = [str(Path(entry).absolute()) for entry in sys.path]
    arguments = [sys.executable, "-c", _PROGRAM, str(descriptor), *search_path]
    with (
        connection,
        start_process(arguments, directory, environment, pass_fds=[descriptor]) as process,
    ):
        child_connection.close()
        yield process, connection


def run_function(
    function: ImportPath,
    inputs: InputFiles,
    values: dict[str, Any],
    timeout: float | None,
    convert: Callable[[Any], Any] | None,
    context: TaskContext,
) -> Any:
    inputs.check_unchanged()
    is_reusable = False
    try:
        _child.start(function, context.environment)
        reply = _request_call((function, values, context.log_file), timeout)
        is_reusable = not context.resources.gpus  # only its exit frees all of its GPU memory
        if isinstance(reply, Exception):
            raise reply
        inputs.check_unchanged()
        return convert(json.loads(reply)) if convert else json.loads(reply)
    finally:
        if not is_reusable:
            _child.stop()


def _request_call(request: object, timeout: float | None) -> str | Exception:
    start = time.monotonic()
    try:
        _child.connection.send(request)
        while not _child.connection.poll(_POLL_SECONDS):
            if _child.process.poll() is not None:  # its own children may keep the pipe open
                raise EOFError
            if timeout and time.monotonic() - start > timeout:
                raise create_timeout_error(timeout)
        return _child.connection.recv()
    except EOFError, ConnectionError:
        raise create_exit_error(_child.process.wait()) from None


def serve_calls() -> None:
    """The child's main loop. A reply is the result as JSON, or an exception."""
    connection = Connection(int(sys.argv[1]))
    del sys.argv[1:]  # a user's module may parse them
    while True:
        try:
            function, values, log_file = connection.recv()
        except EOFError:
            return
        with log_file.open("ab") as log:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(log.fileno(), stream.fileno())
        connection.send(_call_function(function, values))


def _call_function(function: ImportPath, values: dict[str, Any]) -> str | Exception:
    try:
        with chdir(function.directory), check_hashed_code(function), function.import_object() as f:
            result = f(**values)
        return format_result(result)
    except InputError as error:
        return InputError(f"{function.path}: {error}")
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return TaskError(describe_error(error))


def format_result(result: Any) -> str:
    return json.dumps(result, default=_convert_array)


def _convert_array(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"the result contains a {type(value).__name__}, which is not a JSON value")
    return value.tolist()
