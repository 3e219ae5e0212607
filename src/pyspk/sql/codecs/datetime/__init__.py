"""Dates, timestamps and intervals as text, time zones, and calendars."""
