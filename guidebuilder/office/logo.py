"""The office's logo. Only its pixels are kept, so it can carry no address, script or camera data."""

import io

from PIL import Image, ImageFile, ImageOps

from guidebuilder.errors import GuidebuilderError

MAX_LOGO_BYTES = 20_000_000
MAX_LOGO_PIXELS = 40_000_000
_PRINTED_PIXELS = (900, 330)  # about 400 to the inch


def read_logo(file: str, content: bytes) -> bytes:
    """As a PNG on white."""
    limits = f"{MAX_LOGO_BYTES / 1e6:.0f} MB and {MAX_LOGO_PIXELS / 1e6:.0f} million pixels"
    refusal = GuidebuilderError(f"{file}: is not a PNG or JPEG image of at most {limits}. Save the logo as one.")
    ImageFile.LOAD_TRUNCATED_IMAGES = False  # importing WeasyPrint turns it on, and half a logo would be printed
    try:
        image = Image.open(io.BytesIO(content), formats=("PNG", "JPEG"))
        if len(content) > MAX_LOGO_BYTES or image.width * image.height > MAX_LOGO_PIXELS:
            raise refusal
        upright = ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        raise refusal from None
    upright.thumbnail(_PRINTED_PIXELS)
    flat, stream = Image.new("RGB", upright.size, "white"), io.BytesIO()
    flat.paste(upright, mask=upright)
    flat.save(stream, "PNG")
    return stream.getvalue()
