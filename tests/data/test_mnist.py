import gzip
import hashlib

import pytest
from conftest import write_mnist
from serving import Files, serving

from adaptviz.data import mnist


class CutShort(Files):
    def copyfile(self, source, target):
        target.write(source.read(20))


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    folder = write_mnist(tmp_path / "mirror")
    sums = {
        path.name: hashlib.sha256(gzip.decompress(path.read_bytes())).hexdigest() for path in folder.iterdir()
    }
    monkeypatch.setattr(mnist, "SHA256", dict(sorted(sums.items())))
    return folder


@pytest.fixture
def download(run, mirror, tmp_path, monkeypatch):
    def download(handler=Files):
        with serving(mirror, handler) as url:
            monkeypatch.setattr(mnist, "MIRROR", url)
            return run("evaluate", "--model", "mnist-dact", "--data", tmp_path / "new", "--download")

    return download


def test_a_download_that_breaks_off_can_be_tried_again(download, mirror, tmp_path):
    code, _, said = download(CutShort)
    assert (code, said.count("\n")) == (2, 1) and "Cannot download" in said
    assert not list((tmp_path / "new").iterdir())
    assert "100.00%" in download()[1]
    for path in mirror.iterdir():
        path.unlink()
    assert download()[0] == 0  # nothing is fetched twice


def test_a_missing_or_wrong_file_is_named_and_not_kept(download, mirror, tmp_path):
    (last := mirror / "train-labels-idx1-ubyte.gz").unlink()
    assert "404" in download()[2]
    last.write_text("<html>Sign in to this network</html>")
    assert f"{last.name} from http" in download()[2]
    assert len(list((tmp_path / "new").iterdir())) == 3
