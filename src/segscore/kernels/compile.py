"""How kernels are compiled.

Numba's cache does not notice a change to a function in another file, so kernels that call each
other stay in one module.
"""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads compiled code without first setting up Numba's compiler, which takes a third of a second.

    Compiled kernels need only its memory runtime. After a miss, the compiler sets itself up.
    """

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL. No fast-math, so every machine gives the same bits."""
    compiled = njit(nogil=True, error_model="numpy")(function)
    try:
        compiled._cache = _QuickCache(function)
    except RuntimeError:
        logging.getLogger("segscore").debug("No writable folder for compiled code: set NUMBA_CACHE_DIR.")
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A small helper that becomes part of the kernels that call it."""
    return cast(Function, njit(inline="always", error_model="numpy")(function))


def _bit_counter(instruction: str) -> Callable[[Any], int]:
    def typed(context: Any, word: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            zero_is_undefined = context.get_constant(types.boolean, False)
            return getattr(builder, instruction)(args[0], zero_is_undefined)

        return word(word), emit

    return cast(Callable[[Any], int], intrinsic(typed))


trailing_zeros = _bit_counter("cttz")
leading_zeros = _bit_counter("ctlz")


class _FirstCompileNotice(event.Listener):  # type: ignore[misc]
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and str(started.data["dispatcher"].py_func.__module__).startswith(__package__):
            self.said = True
            logging.getLogger("segscore").warning(
                "Compiling segscore's kernels. This takes some seconds, once per installation."
            )

    def on_end(self, ended: Any) -> None:
        """Numba requires this method."""


event.register("numba:compile", _FirstCompileNotice())
