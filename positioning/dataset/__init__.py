"""A survey as arrays, and ways to hold scans out and score answers."""
