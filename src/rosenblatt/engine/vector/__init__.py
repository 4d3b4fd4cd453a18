"""Vector arithmetic for kernels: the only package that emits LLVM.

Numba's own vectoriser cannot keep a tile of sums in registers or vectorise `exp`. So the inner
loops are *routines*: Python functions that run once, while a kernel compiles, on `Value`s whose
operators emit the instructions. In a routine, Python's own `for` and `if` are decided at compile
time (a `for` unrolls); `steps`, `when` and `cases` are decided at run time.
"""
