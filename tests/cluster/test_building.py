"""Builds on real worker processes, which the tests share."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import dask
import psutil
import pytest
import toys
from bundles import png, tiff, write
from cluster import troubles
from distributed import Client, Security
from films import slides, write_video
from source_files import zipped

from gridsearch_core import Index, InputError
from gridsearch_core.cli import main
from gridsearch_core.cluster import ClusterError, connection, driver, job
from gridsearch_core.indexing import intake, vocabulary
from gridsearch_core.store.snapshot import Snapshot
from gridsearch_core.store.writer import Writer

HANG = 60


@pytest.fixture(scope="module")
def shared_client():
    with (
        connection.local_cluster(2, threads=2, private=False) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(shared_client, monkeypatch):
    monkeypatch.setattr(vocabulary, "SETTLED_FEATURES", 200)
    monkeypatch.setattr(intake, "BATCH_PICTURES", 8)
    monkeypatch.setattr(driver, "TASK_PICTURES", 3)
    shared_client.wait_for_workers(2, HANG)
    return shared_client


def config(folder, quantizer="learning_red"):
    chain = {"extractor": {"use": "dots", "gate": str(folder)}, "quantizer": quantizer}
    return {**toys.PIPELINE, "index": {**toys.PIPELINE["index"], "features": {"dots": chain}}}


def create(folder, name="index", plugin=troubles.__file__, **options):
    return Index.create(folder / name, config(folder, **options), plugins=[plugin], threads=1)


def photos(folder, count, **others):
    pictures = {f"{n}.png": toys.dotted(n) for n in range(count)} | {f"{k}.png": v for k, v in others.items()}
    return sorted(toys.write_files(folder / "photos", pictures))


def contents(index):
    index.verify()
    assert not list(index.path.glob("*.staging"))
    records = sorted(Snapshot.latest(index.path).records(), key=lambda record: record.entry.id)
    return [(r.entry, {name: rows.tolist() for name, rows in r.columns.items()}, list(r.blobs)) for r in records]


def eventually(condition):
    deadline = time.monotonic() + HANG
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def waiting_worker(folder):
    return int(eventually(lambda: list(folder.glob("*.waiting")))[0].stem)


@pytest.mark.parametrize("count", [2, 150], ids=["provisional", "settled"])
def test_a_cluster_builds_and_updates_what_a_local_build_does(client, tmp_path, count):
    names, folder = photos(tmp_path, count), tmp_path / "photos"
    video = write_video(folder / "film.mkv", slides(1, 2, 3))
    (folder / "broken.png").write_bytes(b"no picture")
    local, remote = create(tmp_path, "local"), create(tmp_path, "remote")
    options, steps = {"metadata": {names[0]: {"shop": "x"}, video: {"shop": "y"}}, "prune": True}, []
    assert remote.add(folder, cluster=client, progress=steps.append, **options) == local.add(folder, **options)
    assert contents(remote) == contents(local)
    assert remote.info().provisional == (count == 2)
    assert len(Snapshot.latest(remote.path).segments) <= 3
    assert ("indexing", count + 2, count + 2) in [(step.stage, step.done, step.total) for step in steps]

    toys.write_files(folder, {Path(name).name: toys.dotted(1000 + n) for n, name in enumerate(names[: count * 2 // 3])})
    write_video(folder / "film.mkv", slides(4, 5))
    Path(names[-1]).unlink()
    report = remote.add(folder, cluster=client, prune=True)
    assert report == local.add(folder, prune=True)
    assert (len(report.replaced), report.pruned) == (count * 2 // 3 + 1, names[-1:])
    assert contents(remote) == contents(local)


@pytest.mark.parametrize("count", [0, 30], ids=["provisional", "settled"])
def test_pages_and_members_are_built_updated_and_read_again_as_they_are_locally(client, tmp_path, count):
    photos(tmp_path, count)
    folder, pages = tmp_path / "photos", [toys.dotted(seed, 10) for seed in range(100, 104)]
    document = write(folder / "a.tif", tiff(pages[:3]))
    archive = write(folder / "b.zip", zipped({"c.png": png(pages[3]), "d.tif": tiff(pages[:2]), "e.png": b"broken"}))
    labels = {document: {"shop": "x"}, f"{archive}#member=d.tif#page=2": {"shop": "y"}}
    local, remote = create(tmp_path, "local"), create(tmp_path, "remote")

    def assert_alike(change):
        assert change(remote, client) == change(local, None)
        assert contents(remote) == contents(local)

    assert_alike(lambda index, cluster: index.add(folder, metadata=labels, cluster=cluster))
    write(folder / "a.tif", tiff(pages[2:]))
    assert_alike(lambda index, cluster: index.add(folder, cluster=cluster))
    assert_alike(lambda index, cluster: index.reindex(detail=0.25, cluster=cluster))
    assert (len(remote), remote.metadata_values("shop")) == (count + 5, {"x": 2, "y": 1})


def test_a_killed_worker_costs_a_retry(client, tmp_path):
    names, index = photos(tmp_path, 60, slow=toys.with_words(troubles.GATED)), create(tmp_path)
    # However long its successor takes to start, the cluster must not give it up.
    with ThreadPoolExecutor(1) as pool, dask.config.set({"distributed.deploy.lost-worker-timeout": 0}):
        build = pool.submit(index.add, names, cluster=client)
        os.kill(waiting_worker(tmp_path), signal.SIGKILL)
        (tmp_path / "open").touch()
        assert build.result().added == names
    assert len(client.cluster.workers) == 2
    assert [entry.id for entry, *_ in contents(index)] == names


def test_a_file_that_crashes_workers_is_named_and_no_other_is_lost(client, tmp_path):
    *names, poison = photos(tmp_path, 60, poison=toys.with_words(troubles.POISON))
    report = (index := create(tmp_path)).add(tmp_path / "photos", cluster=client)
    assert [(one.path, one.reason) for one in report.skipped] == [
        (poison, "it crashes or hangs the worker that reads it")
    ]
    assert [entry.id for entry, *_ in contents(index)] == names


def test_a_hung_worker_is_replaced_and_the_callers_environment_stays(client, tmp_path, monkeypatch):
    eventually(lambda: not connection._TidyNanny._starting)  # a worker that an earlier test has crashed
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONHASHSEED"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(job, "HUNG_SECONDS", 2)
    names, before = photos(tmp_path, 9, stuck=toys.with_words(troubles.STUCK_ONCE)), dict(os.environ)
    assert create(tmp_path).add(names, cluster=client).added == names
    (stuck,) = tmp_path.glob("*.stuck")
    eventually(lambda: not psutil.pid_exists(int(stuck.stem)))
    client.wait_for_workers(2, HANG)
    eventually(lambda: dict(os.environ) == before)


def test_a_long_film_is_no_hang(client, tmp_path, monkeypatch):
    film, index = write_video(tmp_path / "film.mkv", slides(*[troubles.SLOW, 1] * 20)), create(tmp_path)
    workers = client.nthreads()
    monkeypatch.setattr(job, "HUNG_SECONDS", 2)
    assert index.add(film, frame_every=0.5, cluster=client).added == [film]
    assert client.nthreads() == workers


def test_a_local_cluster_keeps_its_environment_to_its_workers_and_admits_no_other_client(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    before = dict(os.environ)
    with connection.connect("local") as client:
        assert dict(os.environ) == before
        for process in client.run(os.getpid).values():
            assert psutil.Process(process).environ()["OMP_NUM_THREADS"] == "1"
        address = client.scheduler.address
        with pytest.raises(OSError):
            Client(address.replace("tls", "tcp"), timeout=0.3, set_as_default=False)
        with pytest.raises(OSError):
            Client(address, security=Security.temporary(), timeout=0.3, set_as_default=False)
    assert dict(os.environ) == before


def command(folder, cluster):
    (folder / "toy.yaml").write_text(json.dumps(config(folder, "red")))
    options = {"--index": folder / "index", "--config": folder / "toy.yaml", "--plugin": troubles.__file__}
    return ["index", str(folder / "photos"), "--cluster", cluster, *(f"{k}={v}" for k, v in options.items())]


def started(arguments, **options):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen([sys.executable, "-m", "gridsearch_core.cli", *arguments], env=environment, **options)


def test_a_killed_driver_resumes_while_its_last_task_still_runs(client, tmp_path):
    names = photos(tmp_path, 60, slow=toys.with_words(troubles.GATED))
    index = create(tmp_path, quantizer="red")
    index.add(names[:10])
    with started(command(tmp_path, client.scheduler.address)) as process:
        try:
            waiting_worker(tmp_path)
            eventually(lambda: len(index) > 10)
        finally:
            process.kill()
    committed = index.ids()
    assert list(index.path.glob("*.staging"))
    report = index.add(names, cluster=client, progress=lambda _: (tmp_path / "open").touch())
    assert report.unchanged == committed
    assert [entry.id for entry, *_ in contents(index)] == names


@pytest.mark.parametrize("done", [0, 1])
def test_an_interrupt_cancels_the_tasks(done, client, tmp_path):
    def interrupt(step):
        if step.done >= done:
            eventually(lambda: client.cluster.scheduler.tasks)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as held:  # its traceback keeps the futures alive
        create(tmp_path).add(photos(tmp_path, 60), cluster=client, progress=interrupt)
    eventually(lambda: not client.cluster.scheduler.tasks)
    assert held.traceback and not list(tmp_path.glob("index/*.staging"))


def test_a_local_cluster_listens_on_loopback_only_and_prints_only_the_summary(tmp_path):
    photos(tmp_path, 5, slow=toys.with_words(troubles.GATED))
    with started(command(tmp_path, "local"), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            waiting_worker(tmp_path)
            family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
            hosts = {link.laddr.ip for one in family for link in one.net_connections() if link.status == "LISTEN"}
            os.kill(waiting_worker(tmp_path), signal.SIGINT)  # Ctrl-C is the driver's to act on
        finally:
            (tmp_path / "open").touch()
        output, errors = process.communicate(timeout=HANG)
    assert hosts == {"127.0.0.1"}
    assert (process.returncode, errors) == (0, "")
    assert output.startswith("6 added, 0 replaced, 0 unchanged, 0 skipped.")


@pytest.fixture
def odd_worker(client):
    """Runs a statement on one worker, where `patch` is a MonkeyPatch. Returns the worker's address."""
    address = min(client.nthreads())

    def run(statement):
        prelude = "import os, pytest\nfrom gridsearch_core.cluster import job, tasks, worker_checks\n"
        prelude += "patch = job.patch = getattr(job, 'patch', pytest.MonkeyPatch())\n"
        client.run(lambda: exec(prelude + statement, {}), workers=[address])
        return address

    yield run
    run("patch.undo()")


BLIND = "[patch.setattr(module, 'look_at', lambda path: None) for module in (worker_checks, tasks)]"
ODDITIES = {
    "patch.setenv('TOY_VERSION', '7')": "the version of the extractor 'dots' is 7, not 1",
    "patch.setenv('TOY_WEIGHTS', 'weights 2')": "the identity of the extractor of dots is weights 2, not weights 1",
    "patch.setattr(job, 'version', lambda name: '0.0')": "it has gridsearch 0.0, not",
    "patch.setattr(job, 'digest_of', lambda path: '')": "it lacks the plugin .*troubles.py",
    "patch.setattr(job.Path, 'is_dir', lambda path: False)": "it does not share the folder",
    BLIND: "it cannot read .*png",
}


@pytest.mark.parametrize("is_late", [False, True], ids=["at the start", "late"])
@pytest.mark.parametrize(("statement", "cause"), ODDITIES.items(), ids=range(len(ODDITIES)))
def test_a_worker_that_differs_is_named(client, odd_worker, tmp_path, monkeypatch, statement, cause, is_late):
    address, index, steps = odd_worker(statement), create(tmp_path), []
    if is_late:
        monkeypatch.setattr(driver, "check_workers", lambda *_: None)
    with pytest.raises(ClusterError, match=f"index: {address}: {cause}"):
        index.add(photos(tmp_path, 40), cluster=client, progress=steps.append)
    assert is_late or (steps, len(index)) == ([], 0)


def test_a_plugin_that_workers_cannot_import_is_named(client, tmp_path):
    module = type(sys)("only_on_the_driver")
    vars(module).update({name: hook for name, hook in vars(troubles).items() if name.startswith("gridsearch_")})
    with pytest.raises(ClusterError, match=r"tcp://.*, tcp://.*only_on_the_driver"):
        create(tmp_path, plugin=module).add(photos(tmp_path, 1), cluster=client)


@pytest.mark.parametrize("before", ["nothing", "folder", "index"])
def test_a_failed_start_leaves_what_was_there(client, odd_worker, tmp_path, capsys, before):
    odd_worker(BLIND)
    photos(tmp_path, 1)
    arguments = command(tmp_path, client.scheduler.address)
    if before == "folder":
        (tmp_path / "index").mkdir()
    elif before == "index":
        create(tmp_path, quantizer="red")
    there = sorted(tmp_path.rglob("*"))
    with suppress(SystemExit):
        main(arguments)
    assert "Not every worker can build this index" in capsys.readouterr().err
    assert sorted(tmp_path.rglob("*")) == there


def test_an_address_is_no_client(tmp_path):
    with pytest.raises(InputError, match="must be a Dask client"):
        create(tmp_path).add(photos(tmp_path, 1), cluster="local")


def test_a_cluster_that_cannot_work_is_one_sentence_and_leaves_no_index(tmp_path, monkeypatch, capsys):
    def refusal(address):
        with suppress(SystemExit):
            main(command(tmp_path, address))
        assert not (tmp_path / "index").exists()
        (line,) = capsys.readouterr().err.splitlines()
        return line

    photos(tmp_path, 1)
    monkeypatch.setattr(connection, "PATIENCE_SECONDS", 1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert refusal(f"127.0.0.1:{closed.getsockname()[1]}").startswith("Cannot reach a Dask scheduler at 127.0.0.1")
    with connection.local_cluster(0, private=False) as empty:
        assert refusal(empty.scheduler_address).endswith("has no workers.")
    assert "scheduler's address" in refusal("")
    monkeypatch.setitem(sys.modules, "gridsearch_core.cluster", None)
    assert "gridsearch-visual[cluster]" in refusal("local")


def test_workers_date_new_pictures_and_keep_the_dates_of_those_read_again(client, tmp_path):
    photos(tmp_path, 20)
    (index := create(tmp_path)).add(tmp_path / "photos", cluster=client)
    before = [picture.added for picture in index.pictures().pictures]
    assert len(index.reindex(detail=2, cluster=client).replaced) == 20
    assert all(before) and [picture.added for picture in index.pictures().pictures] == before


def test_a_picture_counts_as_added_once_a_search_can_find_it(client, tmp_path, monkeypatch):
    names, index, adopt, began = photos(tmp_path, 24), create(tmp_path), Writer.adopt, {}
    index.add(names[:20])
    assert not Snapshot.latest(index.path).manifest.vocabulary.provisional

    def noting(self, *arguments, **options):
        now = datetime.now(UTC)
        adopt(self, *arguments, **options)
        for entry in self.snapshot.entries():
            began.setdefault(entry.id, now)

    monkeypatch.setattr(Writer, "adopt", noting)
    index.add(names, cluster=client)
    assert all(began[name] <= index.picture(name).added <= datetime.now(UTC) for name in names[20:])
