"""How well methods do on scans that they were not trained on."""
