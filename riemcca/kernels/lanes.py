"""A Numba number that holds one value for each of ``WIDTH`` samples.

Kernels read like scalar code, yet each operation is an LLVM vector instruction, so nothing depends on the
loop vectoriser. Every function here also takes plain floats, which lets large matrices go through the same
kernels one at a time.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model
from numba.np.arrayobj import populate_array

# Several registers' worth, so that one's square root or division overlaps with another's.
WIDTH = 32
DOUBLE, INT32, INT64, BIT = ir.DoubleType(), ir.IntType(32), ir.IntType(64), ir.IntType(1)

# Callers leave out an intrinsic's first parameter, which the type checker would miss.
intrinsic: Callable[..., Any] = extending.intrinsic


class Vector(types.Type):
    def __init__(self, name: str, element: ir.Type) -> None:
        self.element = element
        super().__init__(name)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if self == lanes and isinstance(other, types.Number) else None


lanes, mask = Vector("lanes", DOUBLE), Vector("mask", BIT)


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(kind.element, WIDTH))


def _splat(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, WIDTH)(ir.Undefined)
    first = builder.insert_element(empty, value, INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(INT32, WIDTH)(None))


@lower_cast(types.Number, Vector)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return _splat(builder, context.cast(builder, value, source, types.float64))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), args)


def _math(builder: Any, name: str, *args: Any) -> Any:
    suffix = "f64" if args[0].type == DOUBLE else f"v{WIDTH}f64"
    return _call(builder, f"{name}.{suffix}", args[0].type, *args)


def _define(function: Any, operands: tuple[Vector, ...], result: Vector, emit: Callable[..., Any]) -> None:
    class Template(AbstractTemplate):
        def generic(self, args: tuple[Any, ...], kwargs: Any) -> Any:
            return result(*operands) if operands[0] in args and len(args) == len(operands) else None

    infer_global(function)(Template)
    lower_builtin(function, *[Vector] * len(operands))(lambda _, builder, __, args: emit(builder, *args))


for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(
            getattr(operator, _prefix + _name),
            (lanes, lanes),
            lanes,
            lambda builder, a, b, code=_code: getattr(builder, code)(a, b, flags=["contract"]),
        )
_define(operator.lt, (lanes, lanes), mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.gt, (lanes, lanes), mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.neg, (lanes,), lanes, lambda builder, a: builder.fneg(a))
_define(abs, (lanes,), lanes, lambda builder, a: _math(builder, "fabs", a))


def _number(*kinds: Any) -> Any:
    return lanes if lanes in kinds or mask in kinds else types.float64


def _unary(name: str) -> Any:
    @intrinsic
    def function(_: Any, x: Any) -> Any:
        return _number(x)(_number(x)), lambda _, builder, __, args: _math(builder, name, *args)

    return function


sqrt, rint = _unary("sqrt"), _unary("rint")


@intrinsic
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    kind = _number(condition, a, b)
    return kind(condition, kind, kind), lambda _, builder, __, args: builder.select(*args)


@intrinsic
def low_bits_as_exponent(_: Any, x: Any) -> Any:
    """The float whose exponent field holds the lowest bits of ``x``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = _splat(builder, INT64(52)) if x == lanes else INT64(52)
        return builder.bitcast(builder.shl(builder.bitcast(args[0], places.type), places), args[0].type)

    return x(x), emit


@intrinsic
def exponent(_: Any, x: Any) -> Any:
    """The biased binary exponent of a positive number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        places = _splat(builder, INT64(52)) if x == lanes else INT64(52)
        return builder.sitofp(builder.lshr(builder.bitcast(args[0], places.type), places), args[0].type)

    return x(x), emit


def _below(builder: Any, count: Any) -> Any:
    return builder.icmp_signed("<", ir.VectorType(INT64, WIDTH)(list(range(WIDTH))), _splat(builder, count))


@intrinsic
def total(_: Any, x: Any, count: Any) -> Any:
    """The sum of the first ``count`` lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if x != lanes:
            return args[0]
        value, size = builder.select(_below(builder, args[1]), args[0], args[0].type(None)), WIDTH
        while size := size // 2:
            halves = (ir.VectorType(INT32, size)(list(range(k, k + size))) for k in (0, size))
            value = builder.fadd(*(builder.shuffle_vector(value, value, half) for half in halves))
        return builder.extract_element(value, INT32(0))

    return types.float64(x, types.int64), emit


@intrinsic
def blank(_: Any, alone: Any) -> Any:
    """Zero: in lanes if ``alone`` is None, and otherwise as a plain float."""
    kind = lanes if alone == types.none else types.float64
    return kind(alone), lambda context, *_: context.get_value_type(kind)(None)


@intrinsic
def width(_: Any, like: Any) -> Any:
    return types.int64(like), lambda *_: INT64(WIDTH if like == lanes else 1)


@intrinsic
def scratch(_: Any, like: Any, shape: Any) -> Any:
    """An uninitialised array of numbers of the type of ``like``."""
    kind = types.Array(like, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        itemsize = 8 * (WIDTH if like == lanes else 1)
        sizes, strides = cgutils.unpack_tuple(builder, args[1]), [INT64(itemsize)]
        for size in reversed(sizes):
            strides.insert(0, builder.mul(strides[0], size))
        memory = context.nrt.meminfo_alloc_aligned(builder, strides[0], 8 * WIDTH)
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(context.nrt.meminfo_data(builder, memory), array.data.type)
        populate_array(array, data, sizes, strides[1:], INT64(itemsize), memory)
        return array._getvalue()

    return kind(like, types.UniTuple(types.int64, len(shape))), emit


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, array, cgutils.unpack_tuple(builder, index))


@intrinsic
def read(_: Any, like: Any, array: Any, index: Any, count: Any) -> Any:
    """``count`` values from ``array[index]`` on, along the last axis. Spare lanes repeat the first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[1], args[2])
        first = builder.load(address)
        if like != lanes:
            return first
        spare = _splat(builder, first)
        address = builder.bitcast(address, spare.type.as_pointer())
        name = f"masked.load.v{WIDTH}f64.p0"
        return _call(builder, name, spare.type, address, INT32(8), _below(builder, args[3]), spare)

    return like(like, array, types.UniTuple(types.int64, len(index)), types.int64), emit


@intrinsic
def write(_: Any, value: Any, array: Any, index: Any, count: Any) -> Any:
    """The reverse of `read`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[1], args[2])
        if value != lanes:
            builder.store(args[0], address)
        else:
            address = builder.bitcast(address, args[0].type.as_pointer())
            name = f"masked.store.v{WIDTH}f64.p0"
            _call(builder, name, ir.VoidType(), args[0], address, INT32(8), _below(builder, args[3]))
        return context.get_dummy_value()

    return types.none(value, array, types.UniTuple(types.int64, len(index)), types.int64), emit
