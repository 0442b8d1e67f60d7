"""Files that hold pictures, for tests. Each picture shows one word of the toy pipeline, by which a test knows it."""

import io
import tarfile
import threading
import warnings
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from PIL import Image
from toys import with_words

WORDS = range(1, 10)


def showing(word):
    return Image.fromarray(with_words(word))


def encoded(word):
    return saved([showing(word)], "PNG")


def saved(images, format, **options):
    images[0].save(buffer := io.BytesIO(), format, save_all=True, append_images=images[1:], **options)
    return buffer.getvalue()


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    """`members` are contents by name, as a mapping or as pairs."""
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive, warnings.catch_warnings(action="ignore"):
        for name, content in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members, compression=""):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            (info := tarfile.TarInfo(name)).size = len(content)
            info.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
            archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def pdf(*pages, trailer=""):
    """Each page is its attributes and what it draws."""
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for attributes, drawing in pages:
        objects.append(f"<</Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R{attributes}>>")
        objects.append(f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream")
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF\n".encode()


def svg(content, attributes='width="200" height="100"'):
    return f'<svg xmlns="http://www.w3.org/2000/svg" {attributes}>{content}</svg>'.encode()


def add_file(index, name, content):
    """Writes the file beside the index and adds it. Returns its id, and the causes of what is skipped by its place."""
    (file := index.path.parent / name).write_bytes(content)
    return str(file), {skipped.path.removeprefix(str(file)): skipped.reason for skipped in index.add(file).skipped}


def words_by_place(index, prefix):
    return {hit.id.removeprefix(prefix): word for word in WORDS for hit in index.search(with_words(word))}


@contextmanager
def served(folder):
    """The address of a web server on loopback, and the list of paths that it has been asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
