"""Dates and times as numbers: the microseconds from 1970 that a clock shows, and how far it is ahead of UTC."""

from datetime import datetime, timedelta, timezone

UNKNOWN = -(2**63)
_EPOCH = datetime(1970, 1, 1)
_TICK = timedelta(microseconds=1)


def clock_and_zone(time: datetime | None) -> tuple[int, int]:
    if time is None:
        return UNKNOWN, UNKNOWN
    zone = time.utcoffset()
    return (time.replace(tzinfo=None) - _EPOCH) // _TICK, UNKNOWN if zone is None else zone // _TICK


def time_at(clock: int, zone: int) -> datetime | None:
    if clock == UNKNOWN:
        return None
    time = _EPOCH + clock * _TICK
    return time if zone == UNKNOWN else time.replace(tzinfo=timezone(zone * _TICK))
