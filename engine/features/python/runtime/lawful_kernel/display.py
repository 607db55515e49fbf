"""`display()`, and how a cell's last value is shown."""

import io
import re
import sys

from .host import Host
from .wire import base64_of

IMAGE_START = re.compile(rb"\x89PNG\r\n\x1a\n|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP", re.DOTALL)


def _image_of(value: object) -> bytes | None:
    if isinstance(value, bytes | bytearray):
        return bytes(value) if IMAGE_START.match(value) else None
    # Asked of the type, as a class has its instances' methods and a mock has every method.
    for method in ("_repr_png_", "_repr_jpeg_"):
        made = getattr(value, method)() if hasattr(type(value), method) else None
        # It may come with metadata.
        image = made[0] if isinstance(made, tuple) and made else made
        if isinstance(image, bytes):
            return image
    figures = sys.modules.get("matplotlib.figure")
    if figures is not None and isinstance(value, figures.Figure):
        saved = io.BytesIO()
        value.savefig(saved, format="png", bbox_inches="tight")
        return saved.getvalue()
    return None


class Display:
    def __init__(self, host: Host) -> None:
        self._host = host

    def show_if_image(self, value: object) -> bool:
        image = _image_of(value)
        if image is not None:
            self._host.notify("display", data=base64_of(image))
        return image is not None

    def display(self, *values: object) -> None:
        """Shows each image or figure to the model, and prints any other value."""
        for value in values:
            if not self.show_if_image(value):
                print(value if isinstance(value, str) else repr(value))
