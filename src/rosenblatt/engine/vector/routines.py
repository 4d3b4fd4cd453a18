"""Make a routine callable from Numba kernels."""

import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from rosenblatt.engine.vector.arrays import Array
from rosenblatt.engine.vector.values import BUILDER, FLOAT32, FLOAT64, INT64, Value

Routine = Callable[..., Any]
# A kernel's named tuple or record, as a routine sees it: its members are Values and Arrays.
Fields: TypeAlias = Any

_NUMBA_TYPES = {
    FLOAT32: types.float32, FLOAT64: types.float64, INT64: types.int64, ir.IntType(1): types.boolean
}  # fmt: skip


def routine(body: Routine) -> Routine:
    """Compile `body`, which returns nothing, as a function of its own."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> Any:
        # Arrays and tuples go as separate numbers, so that LLVM can drop the unused ones.
        parts = [part for argument in arguments for part in _take_apart(builder, argument)]
        layout = ir.FunctionType(ir.VoidType(), [part.type for part in parts])
        name = f"rosenblatt.{body.__name__}.{_fingerprint(signature.args)}"
        function = cgutils.get_or_insert_function(builder.module, layout, name)
        if function.is_declaration:
            function.linkage = "internal"
            function.attributes.add("noinline")
            inner, supply = ir.IRBuilder(function.append_basic_block()), iter(function.args)
            wholes = [_put_together(inner, argument.type, supply) for argument in arguments]
            _trace(body, context, inner, signature.args, wholes)
            inner.ret_void()
        builder.call(function, parts)
        return context.get_dummy_value()

    return _register(body, lambda *_: types.none, emit)


def inlined(body: Routine) -> Routine:
    """Compile `body` into each place that calls it. It may return numbers."""

    @functools.cache
    def result_type(*kinds: Any) -> Any:
        context = cpu_target.target_context
        layout = ir.FunctionType(ir.VoidType(), [context.get_value_type(kind) for kind in kinds])
        draft = ir.Function(ir.Module(), layout, "draft")
        result = _trace(body, context, ir.IRBuilder(draft.append_basic_block()), kinds, draft.args)
        if isinstance(result, tuple):
            return types.Tuple([_NUMBA_TYPES[value.type] for value in result])
        return types.none if result is None else _NUMBA_TYPES[result.type]

    def emit(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> Any:
        result = _trace(body, context, builder, signature.args, arguments)
        with _writing(builder):
            if isinstance(result, tuple):
                parts = [value.llvm for value in result]
                return context.make_tuple(builder, signature.return_type, parts)
            return context.get_dummy_value() if result is None else result.llvm

    return _register(body, result_type, emit)


def view(memory: Any, region: Any, first: int, count: int) -> Any:
    """In a kernel: `count` rows, from `first`, of the matrix that `region` places in `memory`."""
    raise NotImplementedError("view() exists only in compiled code")


def _emit_view(context: Any, builder: Any, signature: Any, arguments: Sequence[Any]) -> Any:
    with _writing(builder):
        memory, region, first, count = map(
            functools.partial(_unpack, context), signature.args, arguments
        )
        matrix = context.make_array(signature.return_type)(context, builder)
        context.populate_array(
            matrix,
            data=memory.address(region.start + first * region.pitch),
            shape=[count.llvm, region.columns.llvm],
            strides=[(region.pitch * memory.itemsize).llvm, INT64(memory.itemsize)],
            itemsize=INT64(memory.itemsize),
            meminfo=None,
        )
    return matrix._getvalue()


def _register(function: Routine, result_type: Routine, emit: Routine) -> Routine:
    @functools.wraps(function)
    def typer(*kinds: Any) -> Any:
        plain = [types.unliteral(kind) for kind in kinds]
        return result_type(*plain)(*plain)

    type_callable(function)(lambda _: typer)
    lower_builtin(function, types.VarArg(types.Any))(emit)
    return function


def _take_apart(builder: Any, value: Any) -> Iterator[Any]:
    if isinstance(value.type, ir.Aggregate):
        for index in range(len(value.type.elements)):
            yield from _take_apart(builder, builder.extract_value(value, index))
    else:
        yield value


def _put_together(builder: Any, layout: Any, parts: Iterator[Any]) -> Any:
    if not isinstance(layout, ir.Aggregate):
        return next(parts)
    whole = layout(ir.Undefined)
    for index, member in enumerate(layout.elements):
        whole = builder.insert_value(whole, _put_together(builder, member, parts), index)
    return whole


def _fingerprint(kinds: Sequence[Any]) -> str:
    # A routine reads strides at run time, so one copy serves every layout of array.
    names = [(k.dtype, k.ndim) if isinstance(k, types.Array) else k for k in kinds]
    return hashlib.sha256(repr(names).encode()).hexdigest()[:12]


@contextmanager
def _writing(builder: Any) -> Iterator[None]:
    token = BUILDER.set(builder)
    try:
        yield
    finally:
        BUILDER.reset(token)


def _trace(body: Routine, context: Any, builder: Any, kinds: Any, arguments: Any) -> Any:
    with _writing(builder):
        return body(*map(functools.partial(_unpack, context), kinds, arguments))


def _unpack(context: Any, kind: Any, argument: Any) -> Any:
    """A kernel's array, named tuple, record or number, as a routine sees it."""
    builder = BUILDER.get()
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, argument)
        shape, strides = (
            [Value(size) for size in cgutils.unpack_tuple(builder, sizes)]
            for sizes in (array.shape, array.strides)
        )
        return Array(array.data, shape, strides)
    if isinstance(kind, types.BaseNamedTuple):
        members = cgutils.unpack_tuple(builder, argument, len(kind))
        return kind.instance_class(*map(functools.partial(_unpack, context), kind, members))
    if isinstance(kind, types.Record):
        read = context.get_getattr
        fields = {
            name: read(kind, name)(context, builder, kind, argument, name) for name in kind.fields
        }
        return SimpleNamespace(
            **{name: _unpack(context, kind.typeof(name), field) for name, field in fields.items()}
        )
    return Value(argument)


_register(view, lambda memory, *_: types.Array(memory.dtype, 2, "A"), _emit_view)
