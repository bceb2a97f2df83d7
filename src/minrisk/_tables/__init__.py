"""Reading and writing tables. Importing this package imports nothing heavier than numpy."""

from minrisk._tables.atomic import atomic_path, check_writable, write_text
from minrisk._tables.columns.categories import Categories
from minrisk._tables.columns.table import Table
from minrisk._tables.formats.reading import CHOICES, Reading
from minrisk._tables.formats.writing import write_table
from minrisk._tables.opening import batches, is_table, open_table

__all__ = [
    "CHOICES",
    "Categories",
    "Reading",
    "Table",
    "atomic_path",
    "batches",
    "check_writable",
    "is_table",
    "open_table",
    "write_table",
    "write_text",
]
