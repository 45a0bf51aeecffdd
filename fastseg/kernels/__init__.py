"""JIT code only: no validation, no I/O, no policy."""
