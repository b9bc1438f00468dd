"""Which formats of picture are opened, by the decoder and by whatever reads only a header."""

PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF")
"""What Pillow may try. Others that it knows start outside programs."""
