"""A small searchable store for the tests."""

from datetime import UTC, datetime
from itertools import count

from hardwon.records.filters import Filter
from hardwon.records.memories import Memory
from hardwon.search.index import Index
from hardwon.search.ranking import search

THEN = datetime(2025, 1, 15, tzinfo=UTC)
FACTS = [
    "Parks on level 3 of the north garage",
    "Is allergic to peanuts",
    "Prefers invoices as PDF attachments",
    "Has a dog called Biscuit",
    "Flies economy and wants an aisle seat",
    "The staging database is restored every night",
    "Plays the cello in an amateur orchestra",
    "The office printer needs a badge to release jobs",
    "Drinks green tea and no coffee",
    "Refunds over 200 euros need a manager's approval",
]
_ids = count()


def memory(text="A note", **fields):
    defaults = {"id": f"{next(_ids):08}", "user": None, "session": None, "metadata": {}, "tags": (), "importance": 0.5}
    times = {"at": THEN, "expires_at": None, "created_at": THEN, "updated_at": THEN}
    return Memory(text=text, **defaults | times | fields)


class Store:
    def __init__(self, encoder, items=()):
        self.encoder = encoder
        self.index = Index()
        self.add(*items)

    def add(self, *items):
        memories = [memory(item) if isinstance(item, str) else item for item in items]
        texts = [each.text for each in memories]
        self.index.put(memories, self.encoder.encode_passages(texts) if self.encoder else [None] * len(texts))

    def search(self, query, limit=10, min_score=0.0, **keep):
        vector = self.encoder.encode([query])[0] if self.encoder else None
        return search([self.index], query, vector, limit=limit, min_score=min_score, keep=Filter(**keep))

    def texts(self, query, **options):
        return [hit.text for hit in self.search(query, **options)]
