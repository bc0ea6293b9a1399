"""A hint to the CPU, for compiled loops that read memory in random order."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading a contiguous `array`'s element at the flat `index`, which may be invalid."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], index, types.intp)
        pointer, options = ir.IntType(8).as_pointer(), [ir.IntType(32)(n) for n in (0, 3, 1)]
        kind = ir.FunctionType(ir.VoidType(), [pointer, *(option.type for option in options)])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.bitcast(builder.gep(data, [offset]), pointer), *options])

    return types.void(array, index), generate
