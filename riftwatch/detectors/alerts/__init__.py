"""The rules of detection. Each detector is one file, behind the interface in base.py."""
