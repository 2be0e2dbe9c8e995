import pytest

from tests.server.serving import serving


@pytest.fixture
def server(hw):
    """The real server on a loopback port, over the test's database."""
    with serving(hw) as running:
        yield running
