"""One self-contained page for a run, from its summary and its pictures."""

from .figures import Picture
from .page import write_report
from .tables import comparison_table, correlation_table

__all__ = ["Picture", "comparison_table", "correlation_table", "write_report"]
