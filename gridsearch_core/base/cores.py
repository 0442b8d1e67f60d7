"""How much of the machine this process may use."""

import cv2


def usable_cores() -> int:
    """Unlike `os.cpu_count`, it heeds the process's affinity and a container's quota."""
    return cv2.getNumberOfCPUs()
