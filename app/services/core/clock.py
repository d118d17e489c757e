"""The federation's time zone, which decides what "today" is."""

from zoneinfo import ZoneInfo

OSLO = ZoneInfo("Europe/Oslo")
