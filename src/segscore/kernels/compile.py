"""How kernels are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit, types
from numba.core import event
from numba.extending import intrinsic, register_jitable

from segscore.kernels.cache import cached_njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL. No fast-math, so every machine gives the same bits."""
    return cast(Function, cached_njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True))


def subroutine(function: Function) -> Function:
    """A loop that only kernels call. It needs no way in from Python and no file of its own, so it compiles sooner."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A small helper that becomes part of the kernels that call it."""
    return cast(Function, njit(inline="always", error_model="numpy")(function))


def also_in_kernels(function: Function) -> Function:
    """A small helper that stays plain Python, and becomes part of the kernels that call it."""
    return cast(Function, register_jitable(inline="always")(function))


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
