"""The front door: one tenant, in a database or on a server."""

import copy
import os
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from hardwon.admin.models import model_of
from hardwon.api.keys import Keys
from hardwon.api.tenant import Tenant
from hardwon.embedding.choice import encoder_of
from hardwon.embedding.embedder import Embedder
from hardwon.llm import LanguageModel
from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.search.cache import IndexCache
from hardwon.store.engine.database import Database

if TYPE_CHECKING:
    from pydantic_ai.models import Model

P = ParamSpec("P")
R = TypeVar("R")
_CACHE_MEGABYTES = 512


def _of_tenant(method: Callable[Concatenate[Tenant, P], R]) -> Callable[Concatenate[Any, P], R]:
    @wraps(method)
    def call(hardwon: "Hardwon", /, *args: P.args, **kwargs: P.kwargs) -> R:
        # By name, since the tenant may be on a server.
        result: R = getattr(hardwon._tenant, method.__name__)(*args, **kwargs)
        return result

    return call


class Hardwon:
    """Safe to share between threads; any number of processes may open the same database.

    Args:
        db: The path of a SQLite file, which is created if need be; a postgresql:// URL; or a hardwon server's
            http(s) URL.
        api_key: The key to that server, by default `HARDWON_API_KEY`. It names the tenant.
        model: A Pydantic AI model or its name, or a `LanguageModel` to set its timeout. Everything works without one.
        tenant: One customer of a shared database. Nothing crosses tenants.
        base_url: An OpenAI-compatible server that serves `model`.
        embedder: An `Embedder`, or an ONNX model's Hugging Face name or folder, or None to go by words alone.
            "default" is `HARDWON_EMBEDDER` if that is set, and else all-MiniLM-L6-v2.
        timeout: How many seconds a write waits for another writer, by default 30; or for a server, by default 60.
        cache_megabytes: The cap on the in-process indexes.
    """

    def __init__(
        self,
        db: str | os.PathLike[str] = "hardwon.db",
        *,
        model: "str | Model | LanguageModel | None" = None,
        tenant: str = "default",
        base_url: str | None = None,
        embedder: Embedder | str | os.PathLike[str] | None = "default",
        timeout: float | None = None,
        cache_megabytes: int = _CACHE_MEGABYTES,
        api_key: str | None = None,
    ) -> None:
        self._tenant: Tenant
        seconds = None if timeout is None else inputs.number(timeout, "timeout", high=86_400)
        if isinstance(db, str) and db.lower().startswith(("http://", "https://")):
            from hardwon.api.remote.tenant import connect

            local = {"model": model, "tenant": tenant, "base_url": base_url, "embedder": embedder}
            given = [name for name, value in local.items() if value not in (None, "default")]
            for name in given + ["cache_megabytes"] * (cache_megabytes != _CACHE_MEGABYTES):
                raise InputError(f"{name} is set by the server or by its key, not by the client.")
            self._tenant = connect(db, api_key, 60 if seconds is None else seconds)
        elif api_key is not None:
            raise InputError("api_key is for a server: give its http:// or https:// URL in place of the file.")
        else:
            name, language_model, encoder = (
                inputs.name(tenant, "tenant"),
                model_of(model, base_url),
                encoder_of(embedder),
            )
            cache = IndexCache(inputs.count(cache_megabytes, "cache_megabytes") * 2**20)
            database = Database(db, timeout=30 if seconds is None else seconds)
            self._tenant = Tenant(name, database, encoder, language_model, cache)

    @property
    def tenant(self) -> str:
        return self._tenant.name

    @property
    def keys(self) -> Keys:
        return self._tenant.keys

    agent = _of_tenant(Tenant.agent)
    agents = _of_tenant(Tenant.agents)
    erase = _of_tenant(Tenant.erase)
    export = _of_tenant(Tenant.export)
    import_ = _of_tenant(Tenant.import_)
    backup = _of_tenant(Tenant.backup)
    move = _of_tenant(Tenant.move)
    prune = _of_tenant(Tenant.prune)
    reembed = _of_tenant(Tenant.reembed)
    close = _of_tenant(Tenant.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _database(self) -> Database:
        return self._tenant._database

    def _as_tenant(self, name: str) -> Self:
        other = copy.copy(self)
        other._tenant = self._tenant._other(name)
        return other
