import os

from hardwon.files.output import replacing


def test_a_private_file_behind_a_link_stays_private_and_linked(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)

    with replacing(link) as file:
        file.write("new")

    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(pipe) as file:
            file.write("new")

        assert (pipe.is_fifo(), reader.read()) == (True, b"new")
