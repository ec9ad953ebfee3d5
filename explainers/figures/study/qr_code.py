"""A link as a QR code."""

import io


def qr_code(link: str) -> bytes:
    """A PNG file that is large enough for a projector."""
    import segno

    file = io.BytesIO()
    segno.make_qr(link, error="m").save(file, kind="png", scale=28)
    return file.getvalue()
