"""What the key of a request may reach."""

from starlette.requests import HTTPConnection

from hardwon.api.internal.access import Access


def access_of(request: HTTPConnection) -> Access:
    """The gate has put it there for every request but those to a public path."""
    access: Access = request.state.access
    return access
