"""An output stays the kind of file that it was."""

import os
import stat

import pytest

from ensembles.files import atomic_write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="modes, links and pipes are POSIX's")


def write(path, fail=False):
    with atomic_write(path) as file:
        file.write(b"new")
        if fail:
            raise KeyboardInterrupt


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").write_bytes(b"old")
    return tmp_path / "old"


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_file_keeps_its_mode(old, mode):
    old.chmod(mode)
    write(old)
    assert (old.read_bytes(), stat.S_IMODE(old.stat().st_mode)) == (b"new", mode)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_written_through_in_full_or_not_at_all(old, link):
    link(old, name := old.with_name("link"))
    with pytest.raises(KeyboardInterrupt):
        write(name, fail=True)
    assert old.read_bytes() == b"old"
    write(name)
    assert old.read_bytes() == b"new"
    assert name.samefile(old)
    assert len(list(old.parent.iterdir())) == 2


def test_a_named_pipe_gets_the_content(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(pipe)
        assert reader.read() == b"new"
    assert pipe.is_fifo()
