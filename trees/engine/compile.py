"""The one place that sets numba's options and decides where compiled code is kept."""

import contextlib
import hashlib
import inspect
import multiprocessing
import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typing.templates import infer_global

Function = TypeVar("Function", bound=Callable[..., Any])


class _PartLibrary(JITCodeLibrary):
    """Code that is only ever linked into a kernel, and so is optimised and emitted there alone."""

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps a copy for the callers
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"


class _PartCompiler(Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _PartLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_config: Any = numba.config
_kernels: set[Any] = set()
_parts: list[Any] = []


def kernel(function: Function) -> Function:
    """Compile ``function`` on first use, without the GIL, and keep the result on disk.

    A kernel allocates nothing and returns no array: its caller brings the space. That lets us
    switch off reference counting, which otherwise dominates the cost of a small node. A kernel may
    use its own file, ``trees.engine`` and ``trees.sizes``: those are the sources its cache follows.
    """
    folder = _cache_folder(inspect.getfile(function))
    compiled: Any = numba.njit(function, nogil=True, **_OPTIONS)
    if folder is not None and not _config.DISABLE_JIT:
        users_folder = _config.CACHE_DIR
        _config.CACHE_DIR = folder  # read once, by the call below
        try:
            compiled._cache = _ForgivingCache(function)  # as cache=True does with numba's own
        finally:
            _config.CACHE_DIR = users_folder
    _kernels.add(compiled)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(*arguments)

    return _as_part(cast(Function, call), function)  # which is what another kernel calls


def routine(function: Function) -> Function:
    """Mark a part of a kernel: it is compiled into its callers.

    Unless it uses lanes, it is plain Python elsewhere.
    """
    return _as_part(function, function, forceinline=True)


def reduction(function: Function) -> Function:
    """Mark a routine whose sums may be taken in any order, and so with vector instructions."""
    return _as_part(function, function, fastmath={"reassoc", "nsz"})


def _as_part(name: Function, function: Callable[..., Any], **options: Any) -> Function:
    """Have compiled code call ``function`` wherever it calls ``name``."""
    own = {"fastmath": False, "forceinline": False, "no_cpython_wrapper": True}  # none is inherited
    options = _OPTIONS | own | options
    part = numba.njit(function, pipeline_class=_PartCompiler, **options)
    _parts.append(part)  # numba itself holds only a weak reference
    infer_global(name, numba.types.Dispatcher(part))
    return name


@cache
def _engine_source() -> bytes:
    engine = Path(__file__).parent
    paths = [engine.parent / "sizes.py", *sorted(engine.rglob("*.py"))]
    return b"".join(path.read_bytes() for path in paths)


@cache
def _cache_folder(source: str) -> str | None:
    """Return a writable folder named after the code, so that an upgrade cannot find stale kernels.

    numba itself notices edits to a function's own file only, and ignores its bounds checking.
    """
    digest = hashlib.sha256(_engine_source() + Path(source).read_bytes())
    digest.update(f"{numba.__version__} {_config.BOUNDSCHECK}".encode())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("rootguided")
    folder = Path(root, digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)


class _ForgivingCache(FunctionCache):
    """numba's cache, in which a damaged or unwritable file costs only a compilation."""

    def load_overload(self, sig: object, target_context: object) -> object:
        try:
            # numba would first prepare to compile, which takes far longer than the loading.
            return self._load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: object, data: object) -> None:
        with contextlib.suppress(Exception):  # saving reads the index, which may still be damaged
            super().save_overload(sig, data)


def _is_first_of_its_program() -> bool:
    """Leave a mark in the cache under the parent's process number, and tell whether it is new."""
    import psutil

    program = multiprocessing.parent_process() or multiprocessing.current_process()
    if (folder := _cache_folder(__file__)) is None:
        return True
    try:
        started = psutil.Process(program.pid).create_time()  # a number alone may come again
        Path(folder, f"announced-{program.pid}-{started}").touch(exist_ok=False)
    except (OSError, psutil.Error) as error:
        return not isinstance(error, FileExistsError)
    return True


class _Notice(event.Listener):
    """Explains the pause, the first time that a program or any of its workers compiles a kernel."""

    given = False

    def on_start(self, event: Any) -> None:
        if not self.given and event.data["dispatcher"] in _kernels:
            self.given = True
            if _is_first_of_its_program():
                print(
                    "Compiling kernels for this first use; later runs reuse them.", file=sys.stderr
                )

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Notice())
