"""The compiled loops: plain functions on arrays, for what NumPy cannot do quickly.

Each is compiled at its first call, which users wait for once. So kernels allocate nothing
and use no array expressions: both are slow to compile.
"""
