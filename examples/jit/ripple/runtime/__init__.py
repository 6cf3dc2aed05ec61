"""Builds what the compiler wrote, and runs it on a device."""
