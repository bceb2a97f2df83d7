"""The sizes past which a file is refused. Each is well above real use."""

MIB = 1 << 20
GIB = 1 << 30

COLUMNS = 50_000
SHEET_CELLS = 100_000_000
LINE_BYTES = 16 * MIB
DOWNLOAD_BYTES = 2 * GIB
SILENCE_SECONDS = 30
DOWNLOAD_SECONDS = 1800


def unpacked_bytes(packed: int) -> int:
    """Return the most that an archive of this size may hold. Real tables shrink 3 to 30 times."""
    return min(max(256 * MIB, 200 * packed), 256 * GIB)
