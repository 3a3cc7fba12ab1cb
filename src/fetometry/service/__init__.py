"""`serve`: receiving from scanners, and sending results to the PACS."""
