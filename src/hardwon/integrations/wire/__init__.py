"""The makers' chat APIs as they go over HTTP. The proxy and the wrapped clients both speak them through this."""

from hardwon.integrations.wire.base import Api, Fields, Reply, encoded
from hardwon.integrations.wire.completions import Completions
from hardwon.integrations.wire.messages import Messages
from hardwon.integrations.wire.responses import Responses

COMPLETIONS, RESPONSES, MESSAGES = Completions(), Responses(), Messages()

__all__ = ["COMPLETIONS", "MESSAGES", "RESPONSES", "Api", "Fields", "Reply", "encoded"]
