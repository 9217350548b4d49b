"""Whole jobs, shared by the command line, the web page and Python callers."""
