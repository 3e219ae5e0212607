"""Dates, timestamps and intervals. Fields and calendars go by the time zone of the session."""
