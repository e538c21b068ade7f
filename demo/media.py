"""The demo's photo, voice note and document, drawn here so that the package carries no media."""

import io
import math
import struct
import wave
import zlib

_WIDTH, _HEIGHT = 400, 300


def parcel_photo() -> bytes:
    """A PNG of a cardboard box with a crushed corner."""

    def colour(x: int, y: int) -> tuple[int, int, int]:
        crushed = (310 - x) + (y - 80) < 55
        if not (90 <= x <= 310 and 80 <= y <= 250) or crushed:
            return (226, 230, 228) if y < 215 else (188, 176, 160)
        if (310 - x) + (y - 80) < 75:
            return 150, 110, 66
        if 110 <= x <= 170 and 190 <= y <= 230:
            return (70, 70, 70) if 198 < y < 222 and 116 < x < 164 and x % 5 < 2 else (250, 250, 246)
        return (226, 196, 146) if 188 <= x <= 212 else (198, 154, 100)

    def chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(
        b"\0" + bytes(part for x in range(_WIDTH) for part in colour(x, y)) for y in range(_HEIGHT)
    )
    header = struct.pack(">IIBBBBB", _WIDTH, _HEIGHT, 8, 2, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + chunk(b"IDAT", zlib.compress(rows))
        + chunk(b"IEND", b"")
    )


def chime() -> bytes:
    """A WAV of four notes, standing in for a voice."""
    rate, sound = 8000, io.BytesIO()
    samples = [
        round(9000 * math.exp(-3 * step / rate) * math.sin(2 * math.pi * pitch * step / rate))
        for pitch in (523, 659, 784, 659)
        for step in range(rate)
    ]
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(struct.pack(f"<{len(samples)}h", *samples))
    return sound.getvalue()


def shopping_list() -> bytes:
    return b"item,quantity\nOak desk,12\nLinen chair,12\nFloor lamp,4\n"


FILES = {
    "photo": ("parcel.png", "image/png", parcel_photo),
    "voice": ("voice-note.wav", "audio/wav", chime),
    "document": ("office-list.csv", "text/csv", shopping_list),
}
