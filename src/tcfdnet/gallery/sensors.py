"""A gallery's named sensors."""

TABLES = """
CREATE TABLE sensors (name TEXT PRIMARY KEY, modality TEXT NOT NULL, survey TEXT);
ALTER TABLE walks ADD COLUMN sensor TEXT
"""
