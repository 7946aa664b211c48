"""Runs the benchmarks on ruv and on libuv, and reports on them."""
