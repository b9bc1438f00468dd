"""Routes, and what a request passes on its way to one."""
