"""The language that the engine is written in: the only package that emits LLVM.

A *routine* is a Python function that runs once, while it compiles, on `Value`s and `Array`s whose
operators emit the instructions. In a routine, Python's own `for` and `if` are decided at compile
time (a `for` unrolls); `steps`, `when` and `cases` are decided at run time.
"""
