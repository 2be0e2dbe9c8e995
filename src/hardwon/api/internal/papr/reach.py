"""What a key reaches through Papr's routes."""

from hardwon.api.internal.access import Access
from hardwon.api.internal.scoped import Scoped


class Reach(Scoped):
    """Papr has no agents: a client uses the one that its key is limited to, or else the default one.

    `scope` is for a call by id, which names no user.
    """

    def __init__(self, access: Access) -> None:
        super().__init__(access.agent(None, "read"), access.key.user, all_users=access.key.user is None)
        self._access = access
