"""The site's folder and its database. This is the only SQL, and it needs no numpy."""
