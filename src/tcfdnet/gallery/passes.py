"""Who passed which sensor, and when."""

TABLES = """
CREATE TABLE passes (id INTEGER PRIMARY KEY, at REAL NOT NULL, sensor TEXT NOT NULL, person INTEGER, reason TEXT)
"""
