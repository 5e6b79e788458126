"""Machine operations that Numba lacks. Texts end in PADDING spare bytes, so no load passes their end."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic as typed_intrinsic

intrinsic: Any = typed_intrinsic  # Its own annotations take the typing context for an argument.
PADDING = 16
AHEAD = 32  # how many turns of a loop a prefetch comes before its use


def padded(content: bytes | memoryview) -> np.ndarray:
    """The bytes, a line feed, and the padding."""
    text = np.empty(len(content) + 1 + PADDING, np.uint8)
    text[: len(content)] = np.frombuffer(content, np.uint8)
    text[len(content) :] = ord("\n")
    return text


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), ir.IntType(64).as_pointer())


@intrinsic
def load_eight(typing: Any, text: Any, offset: Any) -> Any:
    """The bytes from `offset` on as a uint64, the first of them lowest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return types.uint64(text, types.int64), generate


@intrinsic
def store_eight(typing: Any, text: Any, offset: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.none(text, types.int64, types.uint64), generate


@intrinsic
def lowest_bit(typing: Any, value: Any) -> Any:
    """The index of the lowest bit that is set; 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring in the entry at a flat index. It need not exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(
            _address(context, builder, signature, arguments), ir.IntType(8).as_pointer()
        )
        read, every_cache, data = (ir.IntType(32)(flag) for flag in (0, 3, 1))
        shape = ir.FunctionType(ir.VoidType(), [address.type, read.type, read.type, read.type])
        function = get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, read, every_cache, data])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate
