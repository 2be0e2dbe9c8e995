"""The memory and episode calls, over HTTP."""
