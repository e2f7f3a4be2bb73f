import json
import stat

from rattler import Subdir

from qex.local.daemon import free_ports


def refusal(user, command, **env):
    done = user.qex(command, env=env, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Traceback" not in done.stderr
    return done.stderr


def test_a_machine_with_no_builds_is_pointed_to_kind(user, tmp_path):
    for subdir in ("noarch", str(Subdir.current())):
        (tmp_path / "channel" / subdir).mkdir(parents=True)
        index = {"info": {"subdir": subdir}, "packages": {}}
        (tmp_path / "channel" / subdir / "repodata.json").write_text(json.dumps(index))
    for command in ("up", "demo"):
        words = refusal(
            user, command, QEX_CACHE=str(tmp_path / "cache"), QEX_CONDA_CHANNEL=(tmp_path / "channel").as_uri()
        )
        assert f"for this machine ({Subdir.current()})" in words
        assert "kind create cluster" in words
    assert not user.local.home.exists()


def test_an_unreachable_channel_is_named_with_the_way_to_a_mirror(user, tmp_path):
    channel = f"http://127.0.0.1:{free_ports(1)[0]}/channel"
    words = refusal(user, "up", QEX_CACHE=str(tmp_path), QEX_CONDA_CHANNEL=channel)
    assert f"Could not fetch from {channel}" in words
    assert "QEX_CONDA_CHANNEL" in words


def test_a_folder_with_other_files_is_left_as_it_is(user):
    user.home.chmod(0o755)
    assert "holds other files" in refusal(user, "up", QEX_HOME=str(user.home))
    assert [path.name for path in user.home.iterdir()] == [".kube"]
    assert stat.S_IMODE(user.home.stat().st_mode) == 0o755


def test_a_start_that_fails_shows_the_log_and_leaves_nothing_running(user):
    user.local.home.mkdir(parents=True)
    (user.local.home / ".qex-cluster").touch()
    (user.local.home / "etcd").write_text("not a folder")
    assert str(user.local.plane.etcd.log) in refusal(user, "up")
    assert not user.local.plane.api_server.running()
