"""Slips at the command line give away no password, and no false comfort."""

import pytest

pytestmark = pytest.mark.only_on("sqlite")


def test_a_url_given_in_place_of_a_file_is_shown_without_its_password(cli):
    shown = cli("import", "postgresql://app:open%40sesame@localhost/app").err

    assert "app:***@localhost/app" in shown
    assert "sesame" not in shown


def test_the_doctor_vouches_for_no_vectors_that_it_has_not_read(cli, encoder):
    shown = cli("doctor", "--db", "absent.db", "--embedder", "default").out

    assert "/384 embeds." in shown
