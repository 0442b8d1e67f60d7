import threading
import time

import pytest
from toys import with_words

from gridsearch_core import Group, Member, Progress
from gridsearch_core.server import group_jobs

FOUND = [Group([Member(name, (0, 0, 4, 3), (4, 3)) for name in "ab"])]


@pytest.fixture
def job(index, monkeypatch):
    """Stands in for `Index.groups`, and runs until it is told to finish."""

    class Slow:
        calls, finish = [], threading.Event()

        def __call__(self, *, progress, **options):
            self.calls.append(options)
            while not self.finish.wait(0.005):
                progress(Progress("Working", 1, 3))
            return FOUND

    monkeypatch.setattr(index, "groups", slow := Slow())
    yield slow
    slow.finish.set()


def fetched(client, pending=202, **fields):
    while (answer := client.post("/api/groups", data=fields)).status_code == pending:
        time.sleep(0.005)
    return answer


def test_a_job_holds_up_no_request_and_is_remembered_for_the_commit(client, index, job):
    first = client.post("/api/groups")
    assert (first.status_code, first.headers["retry-after"]) == (202, "2")
    assert client.get("/api/info").status_code == 200
    assert client.post("/api/groups", data={"motifs": "true"}).status_code == 503
    job.finish.set()
    assert fetched(client).json() == {"groups": [FOUND[0].to_json()], "current": True}
    assert fetched(client, format="csv").text.splitlines()[1].startswith("1,a,0,0,4,3")
    assert client.get(fetched(client, details="true").json()["groups"][0]["members"][0]["preview"]).status_code == 200
    assert len(job.calls) == 1
    index.add_image("d", with_words(4))
    assert fetched(client).json()["current"] and len(job.calls) == 2


def test_a_change_during_the_job_does_not_withhold_its_result(client, index, job):
    client.post("/api/groups")
    index.add_image("d", with_words(4))
    job.finish.set()
    assert not fetched(client).json()["current"]
    assert fetched(client).json()["current"]


def test_a_job_that_nobody_asks_for_makes_room(client, job, monkeypatch):
    client.post("/api/groups")
    monkeypatch.setattr(group_jobs, "_PATIENCE", 0)
    assert fetched(client, pending=503, motifs="true").status_code == 202


def test_too_many_pictures_and_bad_fields_are_refused_at_once(serve, index, job):
    client = serve(index, grouped=2)
    assert "at most 2 pictures" in client.post("/api/groups").json()["error"]
    for fields in ({"where": "{"}, {"motif": "true"}):
        assert client.post("/api/groups", data=fields).status_code == 400
    assert client.post("/api/groups", data={"where": '{"shop": "north"}'}).status_code == 202


def test_an_error_of_the_job_reaches_the_client(client):
    answer = fetched(client)
    assert answer.status_code == 400 and "cannot find groups" in answer.json()["error"]


def test_a_members_preview_changes_with_its_picture(client, job):
    job.finish.set()
    member, _ = fetched(client, details="true").json()["groups"][0]["members"]
    assert member["preview"] == client.get("/api/picture?id=a").json()["preview"]
