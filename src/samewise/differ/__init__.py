"""The diff: pair the fields, find the suspects, judge them. It names no database."""
