import subprocess
import sys
import threading

import pytest

from cesura.runtime.errors import CesuraError
from cesura.runtime.files import atomic_path
from cesura.runtime.threads import jobs, parallel_map


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def fill_the_disk():
        with atomic_path(tmp_path / "out") as draft:
            draft.write_text("half")
            raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    with pytest.raises(CesuraError, match="out: could not be written: No space"):
        fill_the_disk()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "old")]


def test_a_rewritten_file_stays_private_and_linked(tmp_path):
    (tmp_path / "secret").touch(0o600)
    (tmp_path / "link").symlink_to("secret")
    with atomic_path(tmp_path / "link") as draft:
        draft.write_text("new")
    assert (tmp_path / "secret").read_text() == "new"
    assert (tmp_path / "secret").stat().st_mode & 0o777 == 0o600


def test_results_keep_their_order_and_nested_work_stays_on_its_thread():
    def work(item):
        return item, set(parallel_map(lambda _: threading.get_ident(), range(9))) == {threading.get_ident()}

    with jobs(3):
        assert list(parallel_map(work, range(50))) == [(item, True) for item in range(50)]


def test_the_command_line_starts_without_heavy_libraries():
    code = "import sys, cesura.cli; print(*{'numpy', 'polars', 'numba', 'jax'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()


def test_a_descriptor_is_appended_to_and_not_replaced(tmp_path):
    with (tmp_path / "log").open("ab", buffering=0) as log:
        log.write(b"before ")
        with atomic_path(f"/dev/fd/{log.fileno()}") as draft:
            draft.write_text("result")
        log.write(b" after")
    assert (tmp_path / "log").read_text() == "before result after"
