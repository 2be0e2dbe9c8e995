"""Database indexes: what PostgreSQL keeps to search one large scope, all of it derived from the scope's memories.

Each has three tables of its own, so its HNSW graph holds no other scope's vectors, and small scopes pay nothing:

- `facts`: a row for each memory, numbered by a slot, with what filters read;
- `vectors`: a row for each passage;
- `words`: for each term and block of slots, the packed entries of the memories that hold the term.
"""
