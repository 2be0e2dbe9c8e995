"""Move an agent to another embedder. Every batch is saved, so it can be stopped and resumed."""

from collections.abc import Callable

from hardwon.agent_env import AgentEnv
from hardwon.embedding.embedder import Encoder
from hardwon.embedding.packing import label, pack
from hardwon.store.queries import vectors
from hardwon.store.tables import agents


def reembed(env: AgentEnv, encoder: Encoder, advance: Callable[[int, int], None]) -> int:
    """Return how many records were embedded. `advance` is told how many are done, and of how many."""
    scope = env.scope()
    embedder = label(encoder, encoder.encode(["What is this embedder's size?"]))
    with env.database.write() as connection:
        state = agents.state(connection, scope)
        if state.embedder != embedder:
            agents.amend(connection, scope, embedder=embedder, former_embedder=state.former_embedder or state.embedder)
    done = 0
    while True:
        with env.database.write() as connection:
            if not (remaining := vectors.count_stale(connection, scope, embedder)):
                agents.amend(connection, scope, former_embedder=None)
                agents.tick(connection, scope, "epoch")
                return done
        total = done + remaining
        for source in vectors.SOURCES:
            after = None
            while texts := _next_stale(env, source, embedder, after):
                encode = encoder.encode_passages if source == "memories" else encoder.encode
                packed = [pack(encoder, found) for found in encode(list(texts.values()))]
                with env.database.write() as connection:
                    vectors.replace(connection, scope, source, list(zip(texts, texts.values(), packed, strict=True)))
                done, after = done + len(texts), max(texts)
                advance(done, total)


def _next_stale(env: AgentEnv, source: str, embedder: str, after: str | None) -> dict[str, str]:
    with env.database.read() as connection:
        return vectors.next_stale(connection, env.scope(), source, embedder, after)
