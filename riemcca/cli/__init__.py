"""The command line. Only `commands` and `flags` load before a command runs, so that help is instant."""

from .commands import main

__all__ = ["main"]
