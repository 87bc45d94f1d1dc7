"""Training, saving and loading a model, and the one path from scans to a position."""
