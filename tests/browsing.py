"""Opening a report in headless Chromium, and reading what it holds."""

import base64
import io
import re
import zlib
from contextlib import contextmanager

import numpy as np
from PIL import Image

LAUNCH_ARGUMENTS = ["--disable-background-networking", "--enable-unsafe-swiftshader"]


@contextmanager
def opened(browser, path, state="complete"):
    """The report's page, at laptop size. Leaving the block checks that it made no request and had no error."""
    context = browser.new_context(viewport={"width": 1366, "height": 768}, offline=True)
    page, requests, errors = context.new_page(), [], []
    page.set_default_timeout(90_000)
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    try:
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-state]" if state == "open" else "body[data-state=complete]")
        yield page
    finally:
        context.close()
    assert errors == []
    assert requests == [path.as_uri()]


def pixels(page, canvas):
    """A canvas as (rows, columns, RGBA), once the frame that is due has been drawn."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    encoded = canvas.evaluate("(canvas) => canvas.toDataURL()").partition(",")[2]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGBA")).astype(int)


def orange(picture):
    return (picture[..., 0] > 100) & (picture[..., 0] > 3 * picture[..., 2])


def blue(picture):
    return (picture[..., 2] > 100) & (picture[..., 2] > 2 * picture[..., 0])


def centre_of(chosen):
    """The (row, column) of the middle of the chosen pixels."""
    assert chosen.sum() > 10
    return np.argwhere(chosen).mean(axis=0)


def everything_in(path):
    """The page's bytes followed by those of all its data, unpacked."""
    html = path.read_bytes()
    blobs = re.findall(rb'id="blob-\w+">([^<]*)<', html)
    assert blobs
    return html + b"".join(zlib.decompress(base64.b64decode(blob)) for blob in blobs)
