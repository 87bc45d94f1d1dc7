"""Setting up the systemd service, and taking it away again."""
