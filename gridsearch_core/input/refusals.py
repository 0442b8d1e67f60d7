"""Valid files that cannot be read, and why."""

import re

PACKET_SIGNATURE = b"GSQP"
CAMERA_RAW = "it is a camera's raw file, which needs developing; export it as JPEG or TIFF"
RAW_SUFFIXES = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef", ".mos", ".mrw"}
    | {".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"}
)
# Canon's CR2, CR3 and CRW, Olympus, Panasonic, Fujifilm, Minolta, Sigma and Phase One. Others begin as any TIFF does.
RAW_SIGNATURE = re.compile(
    rb"II\*\0....CR\x02|....ftypcrx |II....HEAPCCDR|IIR[OS]|MMOR|IIU\0|FUJIFILM|\0MRM|FOVb|II\*\0....IIII.waR",
    re.DOTALL,
)


class UnsupportedError(Exception):
    """Its message is the cause. Whoever knows the file's name makes a PictureError of it."""
