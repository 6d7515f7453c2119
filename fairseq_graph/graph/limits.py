"""The largest input that is read. Anything past these is refused before work is spent on it."""

__all__ = ["MAX_EDGES", "MAX_LABEL_LENGTH", "MAX_NESTING", "MAX_NODES", "MAX_RECORD_LENGTH"]

# Path tables and attention grow with the square of this.
MAX_NODES = 1000
# In each edge set.
MAX_EDGES = 50_000
# Levels of brackets in PENMAN, whose parser is recursive.
MAX_NESTING = 200
# Characters in one label.
MAX_LABEL_LENGTH = 2000
# Characters in one line, and in all the lines of one record.
MAX_RECORD_LENGTH = 4_000_000
