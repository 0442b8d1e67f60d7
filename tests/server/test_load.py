from concurrent.futures import ThreadPoolExecutor

from server.clients import found, png, search
from toys import with_words


def test_sixteen_clients_and_a_writer_have_no_failed_request(writer, index):
    query = png(with_words(1, 2, 3))

    def read():
        for _ in range(10):
            assert found(search(writer, query, details="true"))[:2] == ["a", "b"]
            assert writer.get("/api/pictures").json()["total"] >= 3
            assert writer.get("/api/preview?id=a").status_code == 200

    def write():
        for number in range(10):
            assert writer.put(f"/api/picture?id=new-{number}", files={"image": png(with_words(1))}).status_code == 200
            if number % 2:
                assert writer.delete(f"/api/picture?id=new-{number - 1}").status_code == 200

    with ThreadPoolExecutor(17) as pool:
        for job in [pool.submit(job) for job in (write, *[read] * 16)]:
            job.result()
    assert index.ids() == ["a", "b", "c", *(f"new-{number}" for number in (1, 3, 5, 7, 9))]
