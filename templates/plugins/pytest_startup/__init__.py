"""Lets mypy tell this folder's sitecustomize.py from the one for lit."""
