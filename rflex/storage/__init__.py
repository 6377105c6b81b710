"""States to plain data and back. docs/saved-models.md describes the format."""

from rflex.storage import format1

format1.answer_for_moved_modules()
