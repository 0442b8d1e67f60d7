"""What the tests send, and what they expect of a refusal."""

import io
from urllib.parse import quote

import numpy as np
from PIL import Image

TOKEN = "a-token-for-these-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
# Its features outlast the JPEG preview from which a stored example is read, as single dots do not.
RED = np.full((8, 96, 3), (254, 0, 0), np.uint8)


def png(pixels):
    Image.fromarray(np.asarray(pixels)).save(encoded := io.BytesIO(), "PNG")
    return encoded.getvalue()


def with_id(route, picture_id):
    return f"/api/{route}?id={quote(picture_id, safe='', errors='surrogatepass')}"


def search(client, *images, **fields):
    return client.post("/api/search", files=[("image", image) for image in images], data=fields)


def found(response):
    assert response.status_code == 200, response.text
    return [hit["id"] for hit in response.json()["hits"]]


def refusal(response, status=400):
    assert response.status_code == status, response.text
    (sentence,) = response.json().values()
    return sentence
