"""Bytes to rows, and rows to bytes. Files are recognised by content, and nothing here sees a database."""
