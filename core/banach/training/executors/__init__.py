"""How the steps of a phase run: on a device, on CPU threads, from a stream or on several hosts."""
