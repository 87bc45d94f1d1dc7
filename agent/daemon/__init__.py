"""The daemon: it scans, locates, and serves positions on a Unix socket. `main.py` puts the parts together."""
