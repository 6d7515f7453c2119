import shutil
import subprocess
import sys

import pytest

from fairseq_graph.formats import read_graphs
from tests.preprocess.conftest import SCRIPTS
from tests.preprocess.miniatures import TEST_SENTENCES, ldc_release, pack, write


@pytest.fixture
def release(tmp_path):
    return ldc_release(tmp_path / "ldc" / "amr_2.0", "amr-release-2.0")


def sentences(folder):
    splits = ("train", "valid", "test")
    return [[graph.text[0] for graph in read_graphs(folder / f"{split}.amr", "penman")] for split in splits]


@pytest.mark.parametrize("form", ["folder", "parent", "split", "archive", "both", "link", "windows"])
def test_each_graph_is_taken_once_however_the_release_is_given(script, release, tmp_path, form):
    data = {"parent": release.parent, "split": release / "data/amrs/split"}.get(form, release)
    if form == "archive":
        data = pack(release)
    elif form == "both":
        data = pack(release, keep=True).parent
    elif form == "link":
        data = tmp_path / "links"
        data.mkdir()
        (data / "amr").symlink_to(release)
        (data / "loop").symlink_to(data)
    elif form == "windows":
        for path in release.rglob("*.txt"):
            write(path, "\ufeff" + path.read_text().replace("\n", "\r\n"))
    script("ldc_amr", data, tmp_path / "out")
    train, valid, test = sentences(tmp_path / "out")
    assert (len(train), len(valid), test) == (24, 2, TEST_SENTENCES)


@pytest.mark.parametrize(
    ("prefix", "name", "size"),
    [
        ("deft-p2-amr-r1", "LDC2015E86", 16833),
        ("amr-release-2.0", "LDC2017T10", 36521),
        ("amr-release-3.0", "LDC2020T02", 55635),
    ],
)
def test_the_release_is_named_and_held_against_its_published_size(script, tmp_path, caplog, prefix, name, size):
    script("ldc_amr", ldc_release(tmp_path / "ldc", prefix), tmp_path / "out", "--expect", "LDC2017T10")
    assert f"the training section of {name} should have {size} graphs, not 24" in caplog.text
    assert ("expected LDC2017T10" in caplog.text) == (name != "LDC2017T10")


def test_a_merged_copy_is_left_out_with_a_warning(script, release, tmp_path, caplog):
    section = release / "data/amrs/split/test"
    write(section / "test.txt", "\n\n".join(path.read_text() for path in section.iterdir()))
    script("ldc_amr", release, tmp_path / "out")
    assert sentences(tmp_path / "out")[2] == TEST_SENTENCES
    assert f"left out {section / 'test.txt'}" in caplog.text


def test_the_aligned_copy_serves_where_it_is_alone(script, release, tmp_path, caplog):
    script("ldc_amr", release / "data/alignments", tmp_path / "out")
    assert sentences(tmp_path / "out")[2] == [text.replace(".", " .") for text in TEST_SENTENCES]
    assert "only the aligned copy" in caplog.text


def test_ambiguous_folders_are_refused(refusal, release, tmp_path):
    shutil.copytree(release, release.with_name("copy"))
    assert "give the folder or archive of one release" in refusal("ldc_amr", release.parent, tmp_path / "out")
    pack(ldc_release(release.with_name("amr_3.0"), "amr-release-3.0"))
    assert "holds LDC2017T10 and LDC2020T02" in refusal("ldc_amr", release.parent, tmp_path / "out")


def test_damaged_releases_are_refused_and_leave_the_output_alone(refusal, release, tmp_path):
    earlier = write(tmp_path / "out/train.amr", "earlier")
    archive = pack(release, keep=True)
    archive.write_bytes(archive.read_bytes()[:-200])
    assert "is not a complete tar archive" in refusal("ldc_amr", archive, earlier.parent)
    spoilt = release / "data/amrs/split/test/amr-release-2.0-amrs-test-bolt.txt"
    spoilt.write_bytes(b"\xef\xbb\xbf# a\n\n\xe9")
    assert f"{spoilt}, line 3: this is not UTF-8" in refusal("ldc_amr", release, earlier.parent)
    shutil.rmtree(release / "data/amrs/split/dev")
    assert "dev has no .txt files with graphs" in refusal("ldc_amr", release, earlier.parent)
    assert "does not exist" in refusal("ldc_amr", tmp_path / "absent", earlier.parent)
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]


def test_the_script_ends_with_one_line_and_a_failing_status(tmp_path):
    result = subprocess.run(
        [sys.executable, SCRIPTS / "ldc_amr.py", ".", "out"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert (
        result.stderr == "ldc_amr.py: error: . is no AMR release: it has no data/amrs/split/{training,dev,test}/*.txt\n"
    )
