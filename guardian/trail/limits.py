"""What input may ask of memory and time. Each limit is far above what CloudTrail writes."""

from guardian.model.errors import GuardianError

MB = 1 << 20

RECORD_SIZE = 8 * MB
"""CloudTrail's own limit is 1 MB."""
DECODED_AT_ONCE = 2 * MB
"""A larger JSON value is taken apart."""
READ_AT_ONCE = 32 * MB
"""A larger log file is streamed."""
NESTING = 100
FILE_NESTING = 2 * NESTING
TAR_HEADER_SIZE = 16 * 1024
"""For a long name, or pax's attributes. Linux allows a path 4 KB."""
UNPACKED_SIZE = 256 * MB
"""A file may unpack to more only while it stays within `UNPACKED_RATIO`."""
UNPACKED_RATIO = 150
"""Real logs stay well below it, as the random ids in each record do not compress."""
BARREN_SIZE = 64 * MB
"""How far the search for the next record goes."""
BARREN_VALUES = 500_000
"""The same, in lines and values, which take time however short they are."""
PROBLEMS_NAMED = 20
"""For each file. The rest are counted."""

TOO_LARGE = f"it is larger than {RECORD_SIZE // MB} MB, the limit for a record"
TOO_DEEP = f"it is nested deeper than {NESTING} levels, the limit for a record"


class FileRefused(GuardianError):
    """The rest of a file will not be read. The message goes on from the file's name."""
